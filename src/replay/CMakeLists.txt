add_library(weir_replay STATIC event.cpp json_lines.cpp replay.cpp simulation.cpp summary.cpp time_order.cpp)
weir_defaults(weir_replay)
target_link_libraries(weir_replay PUBLIC weir::rules PRIVATE weir::redis weir_wire)
