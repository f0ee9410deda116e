find_package(Threads REQUIRED)
find_path(WEIR_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(weir_core STATIC
  text/units.cpp
  text/words.cpp)
add_library(weir::core ALIAS weir_core)
weir_defaults(weir_core)
set_target_properties(weir_core PROPERTIES EXPORT_NAME core POSITION_INDEPENDENT_CODE ON)
target_include_directories(weir_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(weir_core SYSTEM PRIVATE ${WEIR_XXHASH_INCLUDE_DIR})
target_link_libraries(weir_core PUBLIC Threads::Threads)

if(WEIR_BUILD_SERVER)
  add_subdirectory(wire)
  add_subdirectory(cli)
endif()
