# What every store must do, seen only through weir::Engine. A store joins with a file like memory_store.cpp.
weir_test(store_tests
  SOURCES
    algorithms_test.cpp
    answers_test.cpp
    bound_checker.cpp
    changes_test.cpp
    memory_store.cpp
    model.cpp
    model_meters.cpp
    operations_test.cpp
    properties_test.cpp
    random_scenario.cpp
    timeline.cpp
  LIBRARIES weir::core)
