find_package(Threads REQUIRED)
find_path(WEIR_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(weir_core STATIC
  algorithms/algorithm.cpp
  algorithms/grid.cpp
  algorithms/kernels.cpp
  algorithms/ring.cpp
  algorithms/slots.cpp
  algorithms/warm_up.cpp
  engine/acquisition.cpp
  engine/circuit.cpp
  engine/counters.cpp
  engine/course.cpp
  engine/decision.cpp
  engine/engine.cpp
  engine/estimators.cpp
  engine/feedback.cpp
  engine/gradient.cpp
  engine/hasher.cpp
  engine/later.cpp
  engine/matcher.cpp
  engine/onlooker.cpp
  engine/pattern_index.cpp
  engine/policy.cpp
  engine/policy_errand.cpp
  engine/policy_queries.cpp
  engine/policy_set.cpp
  engine/ready_limit.cpp
  engine/ready_policy.cpp
  engine/referral.cpp
  engine/request_checks.cpp
  engine/rule.cpp
  engine/schedule.cpp
  engine/submission.cpp
  engine/wait_room.cpp
  engine/waiter.cpp
  limiter/guard.cpp
  limiter/keyed_limiter.cpp
  limiter/limiter.cpp
  limiter/single_limit.cpp
  memory/cell.cpp
  memory/census.cpp
  memory/decide.cpp
  memory/decide_quickly.cpp
  memory/items.cpp
  memory/memory_backend.cpp
  memory/memos.cpp
  memory/page_pool.cpp
  memory/rule_book.cpp
  memory/shard.cpp
  memory/shard_slots.cpp
  memory/slot_register.cpp
  memory/snapshot_blocks.cpp
  memory/snapshot_reader.cpp
  memory/snapshot_writer.cpp
  memory/table.cpp
  memory/tickets.cpp
  memory/transaction.cpp
  metrics/exposition.cpp
  metrics/metrics.cpp
  system/load.cpp
  system/small_heap.cpp
  system/system_time.cpp
  system/timeline.cpp
  text/glob_index.cpp
  text/patterns.cpp
  text/units.cpp
  text/web_url.cpp
  text/words.cpp)
add_library(weir::core ALIAS weir_core)
weir_defaults(weir_core)
set_target_properties(weir_core PROPERTIES EXPORT_NAME core POSITION_INDEPENDENT_CODE ON)
target_include_directories(weir_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(weir_core SYSTEM PRIVATE ${WEIR_XXHASH_INCLUDE_DIR})
# Lets calls within the library be inlined although it is position-independent.
target_compile_options(weir_core PRIVATE -fno-semantic-interposition)
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  set_target_properties(weir_core PROPERTIES UNITY_BUILD OFF)  # what its hot paths inline is tuned file by file
endif()
target_link_libraries(weir_core PUBLIC Threads::Threads)

if(WEIR_BUILD_RULES)
  add_subdirectory(routes)
  add_subdirectory(rules)
endif()

if(WEIR_BUILD_REDIS)
  add_subdirectory(net)
  add_subdirectory(redis)
endif()

if(WEIR_BUILD_SERVER)
  add_subdirectory(web)
  add_subdirectory(wire)
  add_subdirectory(envoy)
  add_subdirectory(replay)
  add_subdirectory(server)
  add_subdirectory(shell)
  add_subdirectory(cli)
endif()
