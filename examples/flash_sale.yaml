# For flash_sale.py: the gateway between nginx and the shop.
store: ${REDIS_URL:-redis://127.0.0.1:6379}
redis: {timeout: 5s}  # long, because the whole crowd runs on this one machine
trusted_proxies: [127.0.0.1]

policies:
  checkout:
    # All are charged or none is, so what `address` or `user` refuses costs `total` nothing.
    limits:
      address: {token_bucket: 5/min, per: ip}
      user:    {token_bucket: 2/min, per: user}
      item:    {token_bucket: 5/s, per: item}
      # With prefetch, a gateway knows when this has run out, and turns the crowd away without asking Redis.
      total:   {token_bucket: "${TOTAL:-200/s}", prefetch: true}
      db:      {concurrency: 50}
    breaker: {min_calls: 20, window: 2s, failure_rate: 50%, open_for: 2s}

routes:
  - path: /buy/{item}
    policy: checkout
    attrs: {user: header.x-user-id}
    upstream: ${SHOP_URL}
    wait: 3s  # whoever could not be served within this is refused at once
