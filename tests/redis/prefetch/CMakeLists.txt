weir_test(prefetch_tests SOURCES fairness_test.cpp pool_test.cpp LIBRARIES weir::redis redis_support)
