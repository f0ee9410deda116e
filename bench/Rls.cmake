# What rls_bench.py runs beside weir.

add_executable(rls_load rls_load.cpp)
weir_defaults(rls_load)
set_target_properties(rls_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(WEIR_GRPC_PEER "Build the grpc++ server that the benchmark measures against" OFF)
if(WEIR_GRPC_PEER)
  find_package(Protobuf REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(GRPCPP REQUIRED IMPORTED_TARGET grpc++)
  find_program(WEIR_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

  set(protos ${PROJECT_SOURCE_DIR}/tests/server)
  add_custom_command(OUTPUT rls_client.pb.cc rls_client.grpc.pb.cc
    COMMAND protobuf::protoc -I ${protos} --cpp_out=. --grpc_out=. --plugin=protoc-gen-grpc=${WEIR_GRPC_PLUGIN}
            rls_client.proto
    DEPENDS ${protos}/rls_client.proto
    VERBATIM)
  add_executable(rls_peer rls_peer.cpp rls_client.pb.cc rls_client.grpc.pb.cc)
  set_target_properties(rls_peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} COMPILE_WARNING_AS_ERROR OFF)
  target_include_directories(rls_peer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(rls_peer PRIVATE PkgConfig::GRPCPP protobuf::libprotobuf)
endif()
