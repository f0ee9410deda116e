# Puts text into the binary as C++ string literals, which cost the compiler next to nothing.

# Sets `result` to the literal for `text`.
function(weir_literal result text)
  string(FIND "${text}" ")embedded\"" ending)
  if(NOT ending EQUAL -1)
    message(FATAL_ERROR "Text to embed holds the end of a string literal")
  endif()
  set(${result} "R\"embedded(${text})embedded\"" PARENT_SCOPE)
endfunction()

# weir_embed(TARGET OUTPUT FILE...): gives the target a file to #include, with {"NAME", "TEXT"sv}, for each FILE.
function(weir_embed target output)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${ARGN}" -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${target} PRIVATE -Wno-overlength-strings)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  set(rows "")
  foreach(file IN LISTS FILES)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    weir_literal(literal "${text}")
    string(APPEND rows "{\"${name}\", ${literal}sv},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${rows}")
endif()
