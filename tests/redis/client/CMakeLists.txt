weir_test(redis_client_test
  SOURCES calls_test.cpp rig.cpp
  LIBRARIES weir::redis redis_support)
