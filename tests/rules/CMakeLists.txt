weir_test(rules_test
  SOURCES protection_test.cpp routes_test.cpp rules_test.cpp schedule_test.cpp units_test.cpp
  LIBRARIES weir::rules weir_routes)
target_compile_definitions(rules_test PRIVATE WEIR_EXAMPLE_RULES="${PROJECT_SOURCE_DIR}/examples/rules.yaml")
