# In envoyproxy/ratelimit's format: weir serve --envoy-config examples/envoy.yaml --grpc 8081
domain: edge
descriptors:
  # Each address has its own count.
  - key: remote_address
    rate_limit: {name: per_address, unit: minute, requests_per_unit: 600}

  - key: remote_address
    value: 10.*
    rate_limit: {unlimited: true}

  # A descriptor of two entries: the path, and then the address.
  - key: path
    value: /login
    descriptors:
      - key: remote_address
        rate_limit: {name: logins, unit: hour, requests_per_unit: 5}

  # One count for all exports.
  - key: path
    value: /export/*
    share_threshold: true
    rate_limit: {name: exports, unit: day, requests_per_unit: 1000}

  # Partners get this in place of the limit for each address.
  - key: partner
    rate_limit:
      unit: second
      requests_per_unit: 100
      replaces: [{name: per_address}]
