# Joins Lua files into one script, as a C++ string literal: cmake -DMODULES=... -DMAIN=... -DOUTPUT=... -P embed.cmake
#
# Redis runs the whole script on each call, and making a function takes time. So a module's code runs only when
# use() first names it. `run` is what main.lua shares with the modules.

include(${CMAKE_CURRENT_LIST_DIR}/../../../cmake/Embed.cmake)

function(append_code file)
  file(READ ${file} code)
  string(REGEX REPLACE "\n *(--[^\n]*)?" "\n" code "\n${code}")
  string(REGEX REPLACE "\n+" "\n" code "${code}")
  set(script "${script}${code}" PARENT_SCOPE)
endfunction()

set(script "local run, loaded, use\nlocal function build(name)\nif not name then\n")
foreach(file IN LISTS MODULES)
  cmake_path(GET file STEM name)
  string(APPEND script "elseif name == '${name}' then")
  append_code(${file})
endforeach()
string(APPEND script [[end
end
function use(name)
loaded = loaded or {}
local module = loaded[name]
if not module then module = build(name) loaded[name] = module end
return module
end]])
append_code(${MAIN})
weir_literal(literal "${script}")
file(WRITE ${OUTPUT} "${literal}\n")
