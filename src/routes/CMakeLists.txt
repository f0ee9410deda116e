add_library(weir_routes STATIC
  client.cpp forwarding.cpp path.cpp path_pattern.cpp route_index.cpp router.cpp source.cpp text.cpp)
weir_defaults(weir_routes)
set_target_properties(weir_routes PROPERTIES EXPORT_NAME routes POSITION_INDEPENDENT_CODE ON)
target_link_libraries(weir_routes PUBLIC weir::core)
