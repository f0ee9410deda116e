find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(environment WEIR=$<TARGET_FILE:weir> WEIR_BUILD=${PROJECT_BINARY_DIR}
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/server
  CXX=${CMAKE_CXX_COMPILER} CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})

foreach(topic packages source)
  add_test(NAME package.${topic} COMMAND Python3::Interpreter -B -m unittest test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(package.${topic} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
endforeach()
