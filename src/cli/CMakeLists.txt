find_package(CLI11 REQUIRED)

add_executable(weir check_command.cpp client_commands.cpp main.cpp orderly_stop.cpp recording_file.cpp
  replay_command.cpp serve_command.cpp)
weir_defaults(weir)
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(weir PRIVATE weir_replay weir_server weir_shell weir::rules CLI11::CLI11)
