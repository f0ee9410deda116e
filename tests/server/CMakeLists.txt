find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(topic IN ITEMS api protocol waiting safety reload state auth proxies resp envoy envoy_config grpc)
  add_test(NAME server.${topic} COMMAND Python3::Interpreter -B -m unittest test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(server.${topic} PROPERTIES ENVIRONMENT WEIR=$<TARGET_FILE:weir> TIMEOUT 300)
endforeach()

weir_test(resp_test SOURCES resp_session_test.cpp LIBRARIES weir_server)
