weir_test(memory_test SOURCES change_test.cpp snapshot_test.cpp table_test.cpp LIBRARIES weir::core)
target_compile_definitions(memory_test PRIVATE WEIR_FORMAT_1_SNAPSHOT="${CMAKE_CURRENT_SOURCE_DIR}/format-1.snapshot")

# It replaces operator new, as the sanitizers do.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  weir_test(no_memory_test SOURCES no_memory_test.cpp LIBRARIES weir::core)
endif()
