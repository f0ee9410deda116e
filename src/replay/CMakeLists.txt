find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_library(weir_replay STATIC
  input/access_log.cpp input/bytes.cpp input/column_names.cpp input/epoch.cpp input/events.cpp input/json_log.cpp
  input/lines.cpp input/recording.cpp input/table.cpp input/times.cpp
  caller.cpp key_tables.cpp needs.cpp peaks.cpp printable.cpp refusals.cpp replay.cpp routing_caller.cpp
  simulation.cpp spool.cpp stray_filter.cpp suggest.cpp summary_json.cpp summary_text.cpp ticket_names.cpp
  time_order.cpp traffic.cpp)
weir_defaults(weir_replay)
weir_optimise_alone(input/access_log.cpp input/recording.cpp input/times.cpp
  caller.cpp key_tables.cpp refusals.cpp replay.cpp simulation.cpp time_order.cpp)
set_target_properties(weir_replay PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(weir_replay SYSTEM PRIVATE ${WEIR_XXHASH_INCLUDE_DIR})
target_link_libraries(weir_replay PUBLIC weir::rules
  PRIVATE weir::redis weir_routes weir_web weir_wire Boost::json fmt::fmt ZLIB::ZLIB)
