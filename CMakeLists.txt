cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 DESCRIPTION "An exact rate and concurrency limiter" LANGUAGES CXX)

# Find Boost by its own package, without the warning that CMake gives from 3.30 on.
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW)
endif()

set(weir_from_source ON)
include(cmake/RedisDependencies.cmake)
include(cmake/RulesDependencies.cmake)

option(WEIR_BUILD_SERVER "Build the weir binary" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_RULES "Insist on weir::rules, which is otherwise built when its dependencies are there" OFF)
option(WEIR_BUILD_REDIS "Insist on weir::redis, likewise" OFF)
option(WEIR_BUILD_TESTS "Build the tests and examples" OFF)
option(WEIR_BUILD_BENCH "Build the benchmarks" OFF)
option(WEIR_FUZZ "Build the fuzzing targets with libFuzzer" OFF)
option(WEIR_TEST_PACKAGE "Test that other projects can use weir" OFF)
option(WEIR_UNITY_BUILD "Compile the files of a target together, which is quicker from scratch" ON)
option(WEIR_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

foreach(library rules redis)
  string(TOUPPER WEIR_BUILD_${library} wanted)
  if(NOT weir_${library}_missing)
    set(${wanted} ON)
  elseif(${wanted} OR WEIR_BUILD_SERVER OR WEIR_BUILD_TESTS)
    message(FATAL_ERROR
      "weir::${library} needs ${weir_${library}_missing}. On Debian, run scripts/install-packages build.")
  endif()
endforeach()

include(cmake/Targets.cmake)

add_subdirectory(src)

if(WEIR_INSTALL)
  include(cmake/Install.cmake)
endif()

if((WEIR_BUILD_TESTS AND NOT weir_threads_only) OR WEIR_BUILD_BENCH)
  add_subdirectory(bench/overload)
endif()

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
elseif(PROJECT_IS_TOP_LEVEL AND WEIR_BUILD_SERVER)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()

if(WEIR_TEST_PACKAGE AND WEIR_BUILD_TESTS)
  add_subdirectory(tests/package)
endif()

if(WEIR_BUILD_BENCH)
  add_subdirectory(bench)
endif()
