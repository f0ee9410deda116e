weir_test(wire_test SOURCES wire_test.cpp LIBRARIES weir_wire)
