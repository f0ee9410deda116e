target_sources(weir_redis PRIVATE
  client.cpp
  connection.cpp
  dialer.cpp
  hash_tags.cpp
  journal.cpp
  lane.cpp
  lane_recovery.cpp
  pipeline.cpp
  pipeline_replies.cpp
  reply.cpp
  router.cpp
  scout.cpp
  subscriber.cpp
  url.cpp)
