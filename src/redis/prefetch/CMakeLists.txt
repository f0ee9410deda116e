target_sources(weir_redis PRIVATE pool.cpp pool_fetch.cpp prefetcher.cpp share.cpp)
