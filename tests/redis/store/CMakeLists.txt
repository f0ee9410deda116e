find_package(Boost 1.81 REQUIRED)

weir_test(redis_test
  SOURCES failure_test.cpp format_test.cpp refusals_test.cpp sharing_test.cpp waiting_test.cpp
  LIBRARIES weir::redis redis_support store_tools Boost::headers)
target_compile_definitions(redis_test PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
