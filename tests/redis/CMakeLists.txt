add_subdirectory(support)
add_subdirectory(client)
add_subdirectory(script)
add_subdirectory(prefetch)
