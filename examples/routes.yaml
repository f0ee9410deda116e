# Rules for forward-auth: weir serve examples/routes.yaml, behind nginx, Caddy or Traefik.
policies:
  login:
    limits:
      client: {sliding_window: 5/min, per: ip}
  api:
    limits:
      client: {token_bucket: 50/s, burst: 100, per: ip}
      key: {token_bucket: 1000/h, per: key}

routes:  # the first match wins, and a request that matches none passes
  - path: /login
    method: POST
    policy: login
  - path: /api/health
    policy: none
  - path: /api/**
    policy: api
    attrs: {key: header.x-api-key}
