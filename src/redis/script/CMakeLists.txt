set(modules bucket bucket_ticks fixed_window grid log_tree sliding_counter sliding_log slots warm_up)
list(TRANSFORM modules PREPEND ../../algorithms/)
list(PREPEND modules cells asks steps deciding granting finishing targets upkeep records queue exact)
list(TRANSFORM modules REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/\\1.lua")

add_custom_command(OUTPUT script.lua.inc
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DMAIN=${CMAKE_CURRENT_SOURCE_DIR}/main.lua -DOUTPUT=script.lua.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${modules} main.lua embed.cmake
  VERBATIM)

# Objects, so that they are part of weir_redis and also a target that the script's tests can use alone.
add_library(weir_script OBJECT
  boundaries.cpp
  manifest.cpp
  reading.cpp
  script.cpp
  script.lua.inc
  script_call.cpp
  script_rule.cpp
  step_codec.cpp)
weir_defaults(weir_script)
set_target_properties(weir_script PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(weir_script PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weir_script PUBLIC weir::core)
target_sources(weir_redis PRIVATE $<TARGET_OBJECTS:weir_script>)
