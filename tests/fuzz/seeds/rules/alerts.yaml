policies: {p: {limits: {a: {token_bucket: 1/s}}}}
alerts:
  webhook: {url: "https://hooks.example/a?b=c", token: t}
  refusals: {above: 10%, window: 5min, min_requests: 5, policies: {p: off}, domains: {d: 1%}}
  store_down: {for: 1s, clear_after: 1min}
  high_load: 80%
