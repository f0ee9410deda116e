find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(library)
add_subdirectory(memory)
add_subdirectory(rules)
if(WEIR_BUILD_SERVER)
  add_subdirectory(replay)
endif()
