weir_test(redis_script_tests
  SOURCES batch_test.cpp exact_test.cpp keys_test.cpp rig.cpp steps_test.cpp time_test.cpp twin_test.cpp waiting_test.cpp
  LIBRARIES weir_script redis_support weir::hiredis)
target_compile_definitions(redis_script_tests PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}/src")
