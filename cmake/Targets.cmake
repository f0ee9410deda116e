# What every target of weir's own shares.

if(PROJECT_IS_TOP_LEVEL)
  find_program(WEIR_CCACHE ccache)
  if(WEIR_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${WEIR_CCACHE})
  endif()
endif()

# The presets make warnings errors. Those of a compiler that weir is not tested with should stop nobody.
if(NOT "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^GNU 12[.]")
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
endif()

# ThreadSanitizer has nothing to find in a test with one thread, so those are left out of its build.
string(REGEX MATCH "-fsanitize=thread" weir_threads_only "${CMAKE_CXX_FLAGS}")

# For tests and examples, which take far longer to compile than to run.
set(weir_quick_to_compile $<$<CONFIG:Release>:-Og>)

function(weir_defaults target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  # Most of the time to compile or lint a file goes on system headers, so a target's files are taken together.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEIR_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 24)
  # GCC takes an included .cpp file for a header, where that warning would apply.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion)
endfunction()

# weir_test(NAME SOURCES ... LIBRARIES ...): one GoogleTest program.
function(weir_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  weir_defaults(${name})
  target_compile_options(${name} PRIVATE ${weir_quick_to_compile})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

# For files on a hot path. In one large unit the compiler inlines less, which costs pipelined HTTP a seventh.
function(weir_optimise_alone)
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    set_source_files_properties(${ARGV} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()
