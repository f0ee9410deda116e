# cmake -DWEIR=PROGRAM -DOUTPUT=FILE -P ManPage.cmake: writes FILE.gz, a man page made of what --help says.

function(ask result)
  execute_process(COMMAND ${WEIR} ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(as_roff result text)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  string(REPLACE "\n." "\n\\&." text "${text}")
  set(${result} ".nf\n${text}\n.fi" PARENT_SCOPE)
endfunction()

ask(version --version)
ask(help --help)
as_roff(overview "${help}")

set(commands "")
string(REGEX MATCHALL "\n  [a-z]+" names "${help}")
list(TRANSFORM names STRIP)
foreach(name IN LISTS names)
  ask(help ${name} --help)
  as_roff(section "${help}")
  string(APPEND commands ".SS weir ${name}\n${section}\n")
endforeach()
string(STRIP "${commands}" commands)

configure_file(${CMAKE_CURRENT_LIST_DIR}/../packaging/weir.1.in ${OUTPUT} @ONLY)
execute_process(COMMAND gzip -9 --no-name --force ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
