find_package(Python3 REQUIRED COMPONENTS Interpreter)

# A topic is a module, or a class in one.
set(topics api protocol waiting safety reload state auth proxies shell resp envoy envoy_config grpc protection
  redis_api.Waiting redis_server redis_outages.Network envoy_redis.Sharing envoy_redis.Policies)
list(APPEND topics admin)
list(APPEND topics replay_formats replay_findings)
list(APPEND topics gateway gateway_limits gateway_fairness)
list(APPEND topics alerts explain metrics.OnMemory metrics.OnRedis metrics.Log)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  list(APPEND topics publishing)
endif()
# The rest tell a sanitizer little more, and take it long.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  list(APPEND topics redis_api.Api redis_api.ClusterApi redis_api.Protocol redis_replay replay_report
    redis_sharing.Sharing redis_sharing.Slots redis_outages.Dead redis_outages.Stalled redis_outages.Alive
    redis_failovers.BehindSentinels redis_failovers.OnCluster redis_failovers.Slots envoy_redis.Imported)
  list(APPEND topics limits shortage memory)
  list(APPEND topics dashboard gateway_page)
  list(APPEND topics metrics.Prometheus)
endif()

foreach(topic IN LISTS topics)
  add_test(NAME server.${topic} COMMAND Python3::Interpreter -B -m unittest test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(server.${topic} PROPERTIES TIMEOUT 300
    ENVIRONMENT "WEIR=$<TARGET_FILE:weir>;TRANSCODING=$<TARGET_FILE:example_transcoding>")
endforeach()

weir_test(admin_test SOURCES admin_test.cpp LIBRARIES weir_server)
weir_test(resp_test SOURCES resp_session_test.cpp LIBRARIES weir_server)
