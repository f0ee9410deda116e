add_library(weir_net STATIC socket.cpp tls.cpp waiting.cpp)
weir_defaults(weir_net)
set_target_properties(weir_net PROPERTIES EXPORT_NAME net POSITION_INDEPENDENT_CODE ON)
target_link_libraries(weir_net PUBLIC weir::core PRIVATE OpenSSL::SSL)
