weir_test(redis_script_tests
  SOURCES rig.cpp twin_test.cpp
  LIBRARIES weir_script redis_support weir::hiredis)
target_compile_definitions(redis_script_tests PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}/src")
