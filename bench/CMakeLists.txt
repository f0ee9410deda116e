set(WEIR_FOLLY "" CACHE PATH "A prefix that holds folly. Without one, the benchmarks are compiled but not linked")

add_library(weir_bench_rows OBJECT
  algorithm_rows.cpp
  allocations.cpp
  bucket_rows.cpp
  keys.cpp
  main.cpp
  memory_rows.cpp
  policy_rows.cpp
  race.cpp
  report.cpp
  stall_rows.cpp)
weir_defaults(weir_bench_rows)
set_target_properties(weir_bench_rows PROPERTIES UNITY_BUILD OFF)  # so that no row changes how another is compiled
target_link_libraries(weir_bench_rows PUBLIC weir::core)

include(Rls.cmake)

if(WEIR_FOLLY)
  add_executable(weir_bench folly_peer.cpp)
  weir_defaults(weir_bench)
  set_target_properties(weir_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH ${WEIR_FOLLY}/lib)
  target_compile_definitions(weir_bench PRIVATE GLOG_USE_GLOG_EXPORT)
  target_include_directories(weir_bench SYSTEM PRIVATE ${WEIR_FOLLY}/include)
  target_link_directories(weir_bench PRIVATE ${WEIR_FOLLY}/lib)
  # conda-forge's folly is built for jemalloc, which must come first to replace malloc.
  target_link_options(weir_bench PRIVATE LINKER:--no-as-needed)
  target_link_libraries(weir_bench PRIVATE weir_bench_rows jemalloc folly glog fmt)
endif()

if(TARGET weir::rules)
  add_executable(weir_survey
    keys.cpp
    race.cpp
    report.cpp
    survey/key_tables.cpp
    survey/main.cpp
    survey/operation_table.cpp
    survey/policy_tables.cpp
    survey/table.cpp
    survey/waiter_table.cpp)
  weir_defaults(weir_survey)
  set_target_properties(weir_survey PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(weir_survey PRIVATE . ${PROJECT_SOURCE_DIR}/tests/library)
  target_link_libraries(weir_survey PRIVATE weir::rules)
endif()

if(TARGET weir::redis)
  add_executable(weir_redis_bench race.cpp redis_main.cpp report.cpp)
  weir_defaults(weir_redis_bench)
  set_target_properties(weir_redis_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(weir_redis_bench PRIVATE weir::redis weir::hiredis)
endif()
