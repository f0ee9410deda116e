weir_test(replay_test SOURCES replay_test.cpp command_test.cpp parts_test.cpp LIBRARIES weir_replay)
target_compile_definitions(replay_test PRIVATE WEIR_BINARY="$<TARGET_FILE:weir>")
add_dependencies(replay_test weir)
