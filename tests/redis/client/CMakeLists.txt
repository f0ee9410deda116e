weir_test(redis_client_test
  SOURCES calls_test.cpp cluster_test.cpp connecting_test.cpp faults_test.cpp rig.cpp sentinel_test.cpp url_test.cpp
  LIBRARIES weir::redis redis_support)
