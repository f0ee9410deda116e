find_package(Boost 1.81 REQUIRED COMPONENTS json)

add_library(weir_shell STATIC child.cpp commands.cpp completions.cpp http_client.cpp lease_keeper.cpp remote.cpp)
weir_defaults(weir_shell)
# Beast takes long to optimise, and a command makes only a few calls.
target_compile_options(weir_shell PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(weir_shell PUBLIC weir::redis PRIVATE weir_server Boost::json)
