add_library(weir_gateway OBJECT
  exchange.cpp
  exchange_response.cpp
  gateway_session.cpp
  head.cpp
  intake.cpp
  message_reader.cpp
  origin.cpp
  pass.cpp
  pool.cpp
  refusal.cpp
  rewriting.cpp
  socket_channel.cpp
  stop_lookout.cpp)
weir_defaults(weir_gateway)
target_link_libraries(weir_gateway PRIVATE weir_net weir_routes weir_wire Boost::headers)
target_sources(weir_server PRIVATE $<TARGET_OBJECTS:weir_gateway>)
