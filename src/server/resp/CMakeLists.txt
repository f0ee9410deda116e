target_sources(weir_server PRIVATE
  calls.cpp
  client.cpp
  command_queue.cpp
  commands.cpp
  parser.cpp
  quoting.cpp
  resp_session.cpp
  service.cpp
  throttle.cpp
  writer.cpp)
