weir_test(rules_test SOURCES routes_test.cpp rules_test.cpp units_test.cpp LIBRARIES weir::rules weir_routes)
target_compile_definitions(rules_test PRIVATE WEIR_EXAMPLE_RULES="${PROJECT_SOURCE_DIR}/examples/rules.yaml")
