find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(Protobuf REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
# It is generated now rather than at build time, since the linter runs on a tree that is only configured.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS rls.proto ${Protobuf_PROTOC_EXECUTABLE})
if(${CMAKE_CURRENT_SOURCE_DIR}/rls.proto IS_NEWER_THAN ${generated}/rls.pb.cc
   OR ${Protobuf_PROTOC_EXECUTABLE} IS_NEWER_THAN ${generated}/rls.pb.cc)
  execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} --cpp_out=${generated} rls.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
endif()

add_library(weir_envoy_messages STATIC ${generated}/rls.pb.cc)
set_target_properties(weir_envoy_messages PROPERTIES COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(weir_envoy_messages SYSTEM PUBLIC ${generated})
target_link_libraries(weir_envoy_messages PUBLIC protobuf::libprotobuf-lite)

add_library(weir_envoy STATIC
  call.cpp
  config.cpp
  config_files.cpp
  config_reader.cpp
  descriptors.cpp
  json.cpp
  messages.cpp
  protobuf.cpp
  scalars.cpp
  service.cpp)
weir_defaults(weir_envoy)
target_link_libraries(weir_envoy PUBLIC weir::core PRIVATE weir::rules weir_envoy_messages weir_wire Boost::json)
