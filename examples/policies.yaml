# For policies.cpp: what each tenant may spend on a language model.
policies:
  chat:
    limits:
      calls:   {token_bucket: 60/min, per: tenant}
      tokens:  {sliding_window: 10000/h, per: tenant}
      streams: {concurrency: 4, per: tenant}
