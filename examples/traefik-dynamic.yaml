# Traefik asks weir about each request:
#   traefik --entrypoints.web.address=:8080 --providers.file.filename=examples/traefik-dynamic.yaml
http:
  routers:
    app:
      rule: PathPrefix(`/`)
      middlewares: [weir]  # if weir has --token-file: [weir-token, weir, drop-weir-token]
      service: app

  middlewares:
    weir:
      forwardAuth:
        address: http://127.0.0.1:7420/v1/auth
        trustForwardHeader: false  # or a client could choose the URI that weir sees
    weir-token:
      headers:
        customRequestHeaders:
          X-Weir-Token: '{{ env "WEIR_TOKEN" }}'
    drop-weir-token:  # keeps it from your application
      headers:
        customRequestHeaders:
          X-Weir-Token: ""

  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:9000  # your application
