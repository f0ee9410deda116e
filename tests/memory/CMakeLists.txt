weir_test(memory_test SOURCES snapshot_test.cpp table_test.cpp LIBRARIES weir::core)
