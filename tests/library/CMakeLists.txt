find_package(Boost 1.81 REQUIRED CONFIG)

weir_test(library_test
  SOURCES asio_test.cpp guard_test.cpp limiter_test.cpp stats_test.cpp waiting_test.cpp
  LIBRARIES weir::core Boost::headers)

if(NOT weir_threads_only)
  weir_test(protection_test SOURCES adaptive_rate_test.cpp breaker_test.cpp conditions_test.cpp overload_test.cpp LIBRARIES weir_overload)
endif()
