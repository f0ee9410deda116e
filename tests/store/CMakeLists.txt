# What every store must do, seen only through weir::Engine. A store joins with a file like memory_store.cpp.
add_library(store_tools STATIC bound_checker.cpp model.cpp model_meters.cpp random_scenario.cpp timeline.cpp)
add_library(store_suite OBJECT
  algorithms_test.cpp
  answers_test.cpp
  changes_test.cpp
  items_test.cpp
  operations_test.cpp
  protection_test.cpp
  rollout_test.cpp)
if(NOT weir_threads_only)
  target_sources(store_suite PRIVATE properties_test.cpp)
endif()
foreach(library store_tools store_suite)
  weir_defaults(${library})
  target_compile_options(${library} PRIVATE ${weir_quick_to_compile})
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${library} PUBLIC weir::core GTest::gmock)
endforeach()

if(NOT weir_threads_only)
  weir_test(store_tests SOURCES memory_store.cpp LIBRARIES store_suite store_tools)
endif()

if(TARGET redis_support)
  # Each deployment is started once, for the whole suite.
  add_executable(redis_store_tests redis_store.cpp)
  weir_defaults(redis_store_tests)
  target_compile_options(redis_store_tests PRIVATE ${weir_quick_to_compile})
  target_link_libraries(redis_store_tests PRIVATE store_suite store_tools weir::redis redis_support GTest::gtest_main)
  set(deployments cluster)
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")  # one server shows a sanitizer no path that a Cluster does not
    list(APPEND deployments redis)
  endif()
  foreach(deployment IN LISTS deployments)
    add_test(NAME store_suite.${deployment} COMMAND redis_store_tests --gtest_filter=On_${deployment}/*)
    set_tests_properties(store_suite.${deployment} PROPERTIES TIMEOUT 900)
  endforeach()
endif()
