# Example rules. Edit and save: the server reloads them and keeps what has been used.
# `weir check examples/rules.yaml` finds mistakes, and docs/rules.md lists every key.

policies:
  # Repeat this, and the sixth answer is 429:
  #   curl -i -X POST 'localhost:7420/v1/acquire/checkout?user=42'
  # The limits of a policy are decided together: all are charged or none is.
  checkout:
    limits:
      buyer:
        token_bucket: 5/min          # starts with 5, and gains one every 12 s
        per: user                    # each user has a bucket
        overrides:                   # the first that matches wins; try &plan=gold
          - {when: {plan: [gold, staff]}, token_bucket: 60/min}
      item: {sliding_counter: 50/s, per: item, if_missing: skip}   # only for requests that name an item
      total: {token_bucket: 1000/s, burst: 2000}                   # no `per`: one bucket for everyone
    exempt: {ip: 10.0.0.0/8}
    block: {user: [mallory, "bot-*"]}

  # Guessing passwords. After a good login, forgive the user with POST /v1/reset/login?user=42
  login:
    limits:
      attempts: {sliding_window: 5/15min, per: user}
      address: {token_bucket: 30/min, per: ip, if_missing: share}

  # A vendor's quota. Add ?wait=30s to queue for a turn instead of being refused.
  # To meter tokens, send {"costs": {"tokens": 1200}} as the body.
  vendor:
    limits:
      calls: {sliding_window: 60/min, margin: 200ms}   # never more than 60 in any minute
      tokens: {sliding_window: 90000/min}
      monthly: {fixed_window: 100000/month, timezone: America/New_York}

  # Two at a time for each tenant. The answer carries a ticket: free the slot with POST /v1/release?ticket=...
  reports:
    limits:
      running: {concurrency: 2, lease: 5min, per: tenant}

  # An even stream: calls go 200 ms apart, and up to 10 wait their turn.
  webhooks:
    limits:
      pace: {leaky_bucket: 5/s, queue: 10, per: host}

  # A service with a cold cache: a third of the rate at first, and all of it after 30 s of load.
  search:
    limits:
      ramp: {warm_up: 300/s, over: 30s}
