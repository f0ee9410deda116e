# Limits that many servers and programs share. Start redis-server, and then as many of these as you like:
#   weir serve examples/redis.yaml --http 7430 --admin off

store: ${REDIS_URL:-redis://127.0.0.1:6379}
redis:
  prefix: shop      # nodes with the same prefix share their limits
  timeout: 100ms    # past it, each policy's on_store_failure decides

policies:
  # While Redis is away, each node enforces its share of these limits.
  checkout:
    limits:
      buyer: {token_bucket: 5/min, per: user}
      total: {token_bucket: 10000/s, prefetch: true}  # too hot to ask Redis each time
      self: {token_bucket: 4000/s, scope: node}       # counted on each node

  # A vendor's quota, which must not be passed even in an outage.
  sms:
    limits:
      vendor: {sliding_window: 10/5s}
    on_store_failure: deny
