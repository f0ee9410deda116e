find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_path(WEIR_NGHTTP2_INCLUDE_DIR nghttp2/nghttp2.h REQUIRED)
find_library(WEIR_NGHTTP2_LIBRARY nghttp2 REQUIRED)

add_library(weir_server STATIC
  access.cpp
  acquirer.cpp
  address.cpp
  alerts/alert.cpp
  alerts/evaluator.cpp
  alerts/webhook.cpp
  backlog.cpp
  connection.cpp
  digest.cpp
  envoy_watcher.cpp
  explain/desk.cpp
  explain/question.cpp
  explain/report.cpp
  grpc/budgets.cpp
  grpc/grpc_session.cpp
  grpc/protocol.cpp
  grpc/transport.cpp
  grpc/transport_output.cpp
  housekeeper.cpp
  http/answers.cpp
  http/api.cpp
  http/batch_job.cpp
  http/envoy_job.cpp
  http/errands.cpp
  http/forward_auth.cpp
  http/http_session.cpp
  http/parser.cpp
  http/reply.cpp
  http/target.cpp
  live_routes.cpp
  log.cpp
  log_output.cpp
  memory_cap.cpp
  monitor.cpp
  network.cpp
  poller.cpp
  rules_watcher.cpp
  serve.cpp
  shortage.cpp
  state_file.cpp
  storage.cpp
  tls.cpp
  token.cpp
  unsent_tickets.cpp)
add_subdirectory(admin)
add_subdirectory(gateway)
add_subdirectory(resp)
weir_defaults(weir_server)
weir_optimise_alone(connection.cpp http/answers.cpp http/api.cpp http/batch_job.cpp http/http_session.cpp
  http/parser.cpp http/reply.cpp http/target.cpp)
# So that Asio allocates with `new`, which can draw on the memory reserve.
set_source_files_properties(network.cpp PROPERTIES
  COMPILE_DEFINITIONS "BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC;BOOST_ASIO_DISABLE_BOOST_ALIGN")
target_include_directories(weir_server SYSTEM PRIVATE ${WEIR_NGHTTP2_INCLUDE_DIR})
target_link_libraries(weir_server PUBLIC weir_envoy PRIVATE weir_http_client Boost::json ${WEIR_NGHTTP2_LIBRARY})
target_link_libraries(weir_server
  PUBLIC weir::redis weir::rules PRIVATE weir_net weir_routes weir_wire Boost::headers OpenSSL::SSL spdlog::spdlog)
