add_library(weir_overload STATIC scenarios.cpp simulation.cpp)
weir_defaults(weir_overload)
target_include_directories(weir_overload PUBLIC ..)
target_link_libraries(weir_overload PUBLIC weir::core)

add_executable(weir_overload_bench main.cpp plot.cpp)
weir_defaults(weir_overload_bench)
set_target_properties(weir_overload_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(weir_overload_bench PRIVATE weir_overload)
