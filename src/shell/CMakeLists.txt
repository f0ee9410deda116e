find_package(Boost 1.81 REQUIRED COMPONENTS json)

# The server's webhook uses it too.
add_library(weir_http_client STATIC http_client.cpp)
add_library(weir_shell STATIC child.cpp commands.cpp completions.cpp explain.cpp explanation_text.cpp lease_keeper.cpp remote.cpp)
foreach(target weir_http_client weir_shell)
  weir_defaults(${target})
  # Beast and Boost.JSON take long to optimise, and there are only a few calls.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
target_link_libraries(weir_http_client PUBLIC weir_net PRIVATE Boost::headers)
target_link_libraries(weir_shell PUBLIC weir_http_client PRIVATE weir_server Boost::json)
