# For push_vendor.py: every gateway has these rules. The variables let that script shorten the minute.
store: ${REDIS_URL:-redis://127.0.0.1:6379}
redis: {timeout: 5s}  # queued calls would rather wait for Redis than be refused

policies:
  push:
    limits:
      # The vendor counts a call when it arrives, which is later than we count it. If that delay never varies by
      # more than the margin, the vendor cannot see 601. The price is margin / minute: 2% of the quota.
      quota: {sliding_window: "600/${MINUTE:-min}", margin: "${MARGIN:-1200ms}"}
      # Without this the quota would go in one burst, and an urgent call would wait for the next minute.
      pace: {token_bucket: "600/${MINUTE:-min}", burst: 20}
    on_store_failure: deny  # with no Redis, nobody knows what is left

routes:
  - path: /push/**
    strip_prefix: /push
    upstream: ${VENDOR_URL}
    outbound: true
    policy: push
    wait: 2min
    priority: header.x-priority
    pause_on: {body: '"code":2002', for: 60s}  # how this vendor says stop
