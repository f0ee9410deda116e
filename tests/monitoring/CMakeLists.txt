weir_test(monitoring_test SOURCES alerts_test.cpp slots_test.cpp LIBRARIES weir_server)
