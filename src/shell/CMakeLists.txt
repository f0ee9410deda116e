find_package(Boost 1.81 REQUIRED COMPONENTS json)

add_library(weir_shell STATIC
  child.cpp commands.cpp completions.cpp explain.cpp explanation_text.cpp lease_keeper.cpp remote.cpp)
weir_defaults(weir_shell)
# Boost.JSON takes long to optimise, and there are only a few calls.
target_compile_options(weir_shell PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(weir_shell PUBLIC weir_http_client PRIVATE weir_server Boost::json)
