weir_test(memory_test SOURCES change_test.cpp snapshot_test.cpp table_test.cpp LIBRARIES weir::core)
