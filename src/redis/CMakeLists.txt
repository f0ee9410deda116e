add_library(weir_redis STATIC
  arrears.cpp
  catalog.cpp
  conclusion.cpp
  deliberation.cpp
  granting.cpp
  grants.cpp
  heartbeat.cpp
  issued.cpp
  items.cpp
  key_names.cpp
  local_share.cpp
  node.cpp
  permits.cpp
  planning.cpp
  records.cpp
  refusals.cpp
  repeats.cpp
  store.cpp
  tickets.cpp
  tickets_in_outage.cpp)
add_library(weir::redis ALIAS weir_redis)
weir_defaults(weir_redis)
set_target_properties(weir_redis PROPERTIES EXPORT_NAME redis POSITION_INDEPENDENT_CODE ON)
target_include_directories(weir_redis SYSTEM PRIVATE ${WEIR_XXHASH_INCLUDE_DIR})
target_link_libraries(weir_redis PUBLIC weir::core PRIVATE weir_net weir::hiredis OpenSSL::SSL $<BUILD_INTERFACE:Boost::headers>)

add_subdirectory(client)
add_subdirectory(script)
add_subdirectory(prefetch)
