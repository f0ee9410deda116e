weir_test(prefetch_tests SOURCES engine_test.cpp fairness_test.cpp pool_test.cpp LIBRARIES weir::redis redis_support store_tools)
