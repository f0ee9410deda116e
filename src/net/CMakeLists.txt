add_library(weir_net STATIC socket.cpp tls.cpp waiting.cpp)
weir_defaults(weir_net)
set_target_properties(weir_net PROPERTIES EXPORT_NAME net POSITION_INDEPENDENT_CODE ON)
target_link_libraries(weir_net PUBLIC weir::core PRIVATE OpenSSL::SSL)

# Apart, as the library does not need it.
if(WEIR_BUILD_SERVER)
  find_package(Boost 1.81 REQUIRED)
  add_library(weir_http_client STATIC http_client.cpp)
  weir_defaults(weir_http_client)
  # Beast takes long to optimise, and there are only a few calls.
  target_compile_options(weir_http_client PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(weir_http_client PUBLIC weir_net PRIVATE Boost::headers)
endif()
