# The manual is held against the product, in which these would show a sanitizer nothing new.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(topic architecture pages sessions)
  add_test(NAME docs.${topic} COMMAND Python3::Interpreter -B -m unittest test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(docs.${topic} PROPERTIES TIMEOUT 300
    ENVIRONMENT "WEIR=$<TARGET_FILE:weir>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/server")
endforeach()

file(GLOB pages CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/examples/*.md)
add_custom_command(OUTPUT snippets.cpp DEPENDS extract_snippets.py manual.py ${pages}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/extract_snippets.py snippets.cpp)

# With a user's plain flags, since a block leaves much unused. The linter would look for it before it is written.
add_executable(docs_snippets snippets.cpp)
set_target_properties(docs_snippets PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_SCAN_FOR_MODULES OFF)
target_compile_options(docs_snippets PRIVATE -O0)
target_link_libraries(docs_snippets PRIVATE weir::redis weir::rules redis_support Boost::headers)
add_test(NAME docs.snippets COMMAND docs_snippets WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples)
set_tests_properties(docs.snippets PROPERTIES TIMEOUT 300)
