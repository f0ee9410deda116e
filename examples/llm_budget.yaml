# For llm_budget.py and policies.cpp: what each tenant may spend on a language model.
policies:
  chat:
    limits:
      requests: {sliding_window: 20/min, per: tenant}
      # A window refunds all of an estimate that was too high. A bucket would keep what refilled during the call.
      tokens: {sliding_window: 10000/h, per: tenant}
      streams: {concurrency: 4, lease: 5min, per: tenant}  # the lease frees the slot of a caller that died
