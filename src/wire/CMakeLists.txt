find_package(Boost 1.81 REQUIRED COMPONENTS json)

add_library(weir_wire STATIC answer.cpp call.cpp explanation.cpp field.cpp item_counts.cpp json_reader.cpp)
weir_defaults(weir_wire)
weir_optimise_alone(answer.cpp call.cpp json_reader.cpp)
target_link_libraries(weir_wire PUBLIC weir_core PRIVATE Boost::json)
