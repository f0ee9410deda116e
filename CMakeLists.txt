cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 DESCRIPTION "An exact rate and concurrency limiter" LANGUAGES CXX)

include(cmake/RulesDependencies.cmake)

option(WEIR_BUILD_SERVER "Build the weir binary" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_RULES "Insist on weir::rules, which is otherwise built when its dependencies are there" OFF)
option(WEIR_BUILD_TESTS "Build the tests and examples" OFF)
option(WEIR_BUILD_BENCH "Build the benchmarks" OFF)
option(WEIR_TEST_PACKAGE "Test that other projects can use weir" OFF)
option(WEIR_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

if(NOT weir_rules_missing)
  set(WEIR_BUILD_RULES ON)
elseif(WEIR_BUILD_RULES OR WEIR_BUILD_SERVER OR WEIR_BUILD_TESTS)
  message(FATAL_ERROR "weir::rules needs ${weir_rules_missing}. On Debian, run scripts/install-packages build.")
endif()

include(cmake/Targets.cmake)

add_subdirectory(src)

if(WEIR_INSTALL)
  include(cmake/Install.cmake)
endif()

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(WEIR_BUILD_BENCH)
  add_subdirectory(bench)
endif()
