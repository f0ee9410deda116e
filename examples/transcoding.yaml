# For transcoding.cpp: what all the workers together may do.
store: ${REDIS_URL:-redis://127.0.0.1:6379}
redis: {timeout: 10s}  # a worker would rather wait for Redis than go by its own share

policies:
  transcode:
    limits:
      starts: {sliding_window: 10/s, margin: 50ms}  # the margin covers the time from a grant to the start
      encoders: {concurrency: 8, lease: 30s}
