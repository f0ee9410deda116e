find_package(Boost 1.81 CONFIG REQUIRED)

# Each example is also a test, of what it prints.
function(weir_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRINTS" "ARGUMENTS;LIBRARIES")
  add_executable(example_${name} ${name}.cpp)
  weir_defaults(example_${name})
  target_compile_options(example_${name} PRIVATE ${weir_quick_to_compile})
  target_link_libraries(example_${name} PRIVATE ${arg_LIBRARIES})
  add_test(NAME example.${name} COMMAND example_${name} ${arg_ARGUMENTS})
  set_tests_properties(example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${arg_PRINTS}\n$" TIMEOUT 60)
endfunction()

weir_example(limiter LIBRARIES weir::core
  PRINTS "sent 5 of 8\nuser:42 may retry in 1 min\nreport for 7\nreport for 7\nrefused: rate\nreport for 8")
weir_example(coroutine LIBRARIES weir::core Boost::headers
  PRINTS "page 1\npage 2\npage 3\npage 4")
weir_example(policies LIBRARIES weir::rules ARGUMENTS ${CMAKE_CURRENT_SOURCE_DIR}/llm_budget.yaml
  PRINTS "acme: answered\nacme: answered\nacme: rate, by tokens\nglobex: answered")
weir_example(transcoding LIBRARIES weir::redis weir::rules ARGUMENTS ${CMAKE_CURRENT_SOURCE_DIR}/transcoding.yaml
  PRINTS "[0-9]+ video 1 begins\n[0-9]+ video 1 ends")
set_tests_properties(example.transcoding PROPERTIES ENVIRONMENT REDIS_URL=memory)
