find_package(Python3 REQUIRED COMPONENTS Interpreter)

# It runs in real time and watches memory, both of which a sanitizer would distort.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

add_executable(soak_client client.cpp)
weir_defaults(soak_client)
target_compile_options(soak_client PRIVATE ${weir_quick_to_compile})
target_link_libraries(soak_client PRIVATE weir::redis weir::rules)

add_test(NAME soak.checker COMMAND Python3::Interpreter -B -m unittest test_checker
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME soak.short COMMAND Python3::Interpreter -B soak.py --short --folder ${CMAKE_CURRENT_BINARY_DIR}/run
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(soak.checker soak.short PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
  "WEIR=$<TARGET_FILE:weir>;SOAK_CLIENT=$<TARGET_FILE:soak_client>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/server")
