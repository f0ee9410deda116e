add_library(weir_rules STATIC
  document.cpp environment.cpp field.cpp policy_reader.cpp protection_reader.cpp
  route_reader.cpp rules.cpp store_reader.cpp time_zone.cpp)
target_sources(weir_rules PRIVATE alert_reader.cpp)
add_library(weir::rules ALIAS weir_rules)
target_sources(weir_rules PRIVATE forwarding_reader.cpp)
weir_defaults(weir_rules)
set_target_properties(weir_rules PROPERTIES EXPORT_NAME rules POSITION_INDEPENDENT_CODE ON)
target_link_libraries(weir_rules PUBLIC weir::core PRIVATE weir_routes weir::yaml weir::cctz)
