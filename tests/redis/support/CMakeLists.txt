find_package(Threads REQUIRED)

add_library(redis_support STATIC groups.cpp process.cpp proxy.cpp servers.cpp)
weir_defaults(redis_support)
target_compile_options(redis_support PRIVATE ${weir_quick_to_compile})
target_include_directories(redis_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(redis_support PRIVATE weir::hiredis Threads::Threads)
