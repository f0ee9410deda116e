foreach(from installation source)
  add_test(NAME package.from_${from}
    COMMAND ${CMAKE_COMMAND} -DFROM=${from} -DWEIR_SOURCE=${PROJECT_SOURCE_DIR} -DWEIR_BINARY=${PROJECT_BINARY_DIR}
      -DCOMPILER=${CMAKE_CXX_COMPILER} -DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
  set_tests_properties(package.from_${from} PROPERTIES TIMEOUT 900)
endforeach()
