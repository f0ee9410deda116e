cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 DESCRIPTION "An exact rate and concurrency limiter" LANGUAGES CXX)

option(WEIR_BUILD_SERVER "Build the weir binary" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_TESTS "Build the tests" OFF)
option(WEIR_BUILD_BENCH "Build the benchmarks" OFF)

include(cmake/Targets.cmake)

add_subdirectory(src)

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
