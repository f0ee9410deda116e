find_package(Python3 REQUIRED COMPONENTS Interpreter)

# They run in real time, which a sanitizer would only distort.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

foreach(name transcoding llm_budget push_vendor flash_sale)
  add_test(NAME scenario.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(scenario.${name} PROPERTIES TIMEOUT 300
    ENVIRONMENT "WEIR_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/examples")
endforeach()
set_tests_properties(scenario.transcoding scenario.push_vendor scenario.flash_sale PROPERTIES RUN_SERIAL ON)
