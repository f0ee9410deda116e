# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: only a weir that is down
    interval: 1m
    input_series:
      - series: 'up{job="w", instance="a"}'
        values: 1 1 0x20
      - series: 'weir_waiters{job="w", instance="a"}'
        values: 0 0 stale
      - series: 'up{job="other", instance="b"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 1m
        alertname: WeirDown
      - eval_time: 20m
        alertname: WeirDown
        exp_alerts:
          - exp_labels: {severity: critical, job: w, instance: a}
            exp_annotations: {summary: "weir at a cannot be scraped"}

  - name: refusals need both a share and enough requests
    interval: 1m
    input_series:
      - series: 'weir_decisions_total{job="w", instance="a", policy="hot", result="allowed"}'
        values: 0+900x20
      - series: 'weir_decisions_total{job="w", instance="a", policy="hot", result="refused"}'
        values: 0+100x20
      - series: 'weir_decisions_total{job="w", instance="a", policy="calm", result="allowed"}'
        values: 0+990x20
      - series: 'weir_decisions_total{job="w", instance="a", policy="calm", result="refused"}'
        values: 0+10x20
      - series: 'weir_decisions_total{job="w", instance="a", policy="calm", result="cancelled"}'
        values: 0+500x20
      - series: 'weir_decisions_total{job="w", instance="a", policy="idle", result="refused"}'
        values: 0+1x20
    alert_rule_test:
      - eval_time: 3m
        alertname: WeirRefusals
      - eval_time: 15m
        alertname: WeirRefusals
        exp_alerts:
          - exp_labels: {severity: warning, job: w, policy: hot}
            exp_annotations: {summary: "Policy hot refuses 10% of its requests"}

  - name: Redis is away for one node, and failing for another
    interval: 1m
    input_series:
      - series: 'weir_redis_connected{job="w", instance="a"}'
        values: 1 1 0x20
      - series: 'weir_degraded_answers_total{job="w", instance="a"}'
        values: 0+5x20
      - series: 'weir_redis_connected{job="w", instance="b"}'
        values: 1x20
      - series: 'weir_degraded_answers_total{job="w", instance="b"}'
        values: 0+5x20
    alert_rule_test:
      - eval_time: 1m
        alertname: WeirStoreDown
      - eval_time: 5m
        alertname: WeirStoreDown
        exp_alerts:
          - exp_labels: {severity: critical, job: w, instance: a}
            exp_annotations: {summary: "weir at a cannot reach Redis"}
      - eval_time: 10m
        alertname: WeirDegraded
        exp_alerts:
          - exp_labels: {severity: warning, job: w, instance: b}
            exp_annotations: {summary: "weir at b keeps answering without Redis, although it reaches it"}

  - name: Redis is slow for one node
    interval: 1m
    input_series:
      - series: 'weir_redis_latency_seconds_bucket{job="w", instance="a", le="0.05"}'
        values: 0+90x20
      - series: 'weir_redis_latency_seconds_bucket{job="w", instance="a", le="0.1"}'
        values: 0+100x20
      - series: 'weir_redis_latency_seconds_bucket{job="w", instance="a", le="+Inf"}'
        values: 0+100x20
      - series: 'weir_redis_latency_seconds_bucket{job="w", instance="b", le="0.05"}'
        values: 0+100x20
      - series: 'weir_redis_latency_seconds_bucket{job="w", instance="b", le="0.1"}'
        values: 0+100x20
      - series: 'weir_redis_latency_seconds_bucket{job="w", instance="b", le="+Inf"}'
        values: 0+100x20
    alert_rule_test:
      - eval_time: 15m
        alertname: WeirStoreSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: w, instance: a}
            exp_annotations: {summary: "Redis takes over 50 ms for 1% of the calls from a"}

  - name: a breaker opens between two scrapes, and another stays open
    interval: 1m
    input_series:
      - series: 'weir_breaker_openings_total{job="w", instance="a", policy="brief"}'
        values: 0 0 1x20
      - series: 'weir_breaker_state{job="w", instance="a", policy="brief", state="closed"}'
        values: 1x20
      - series: 'weir_breaker_state{job="w", instance="a", policy="stuck", state="half_open"}'
        values: 0x10 1x10
    alert_rule_test:
      - eval_time: 3m
        alertname: WeirBreakerOpen
        exp_alerts:
          - exp_labels: {severity: warning, job: w, policy: brief}
            exp_annotations: {summary: "The breaker of policy brief has opened"}
      - eval_time: 15m
        alertname: WeirBreakerOpen
        exp_alerts:
          - exp_labels: {severity: warning, job: w, policy: stuck}
            exp_annotations: {summary: "The breaker of policy stuck has opened"}

  - name: only a lasting load
    interval: 1m
    input_series:
      - series: 'weir_load_ratio{job="w", instance="a", resource="memory"}'
        values: 0.95x20
      - series: 'weir_load_ratio{job="w", instance="a", resource="cpu"}'
        values: 0x7 1 1 1 0x10
    alert_rule_test:
      - eval_time: 10m
        alertname: WeirHighLoad
        exp_alerts:
          - exp_labels: {severity: warning, job: w, instance: a, resource: memory}
            exp_annotations: {summary: "weir at a has over 90% of its memory in use"}

  - name: a failure is told of for a time
    interval: 1m
    input_series:
      - series: 'weir_store_full_refusals_total{job="w", instance="a"}'
        values: 0 0 1x30
      - series: 'weir_reload_failures_total{job="w", instance="a"}'
        values: 0 0 1x30
      - series: 'weir_save_failures_total{job="w", instance="a"}'
        values: 0 0 1x30
      - series: 'weir_webhook_messages_total{job="w", instance="a", result="lost"}'
        values: 0 0 1x30
    alert_rule_test:
      - eval_time: 3m
        alertname: WeirStoreFull
        exp_alerts:
          - exp_labels: {severity: critical, job: w, instance: a}
            exp_annotations: {summary: "weir at a has no room for new keys"}
      - eval_time: 3m
        alertname: WeirSaveFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: w, instance: a}
            exp_annotations: {summary: "weir at a cannot save its state file"}
      - eval_time: 3m
        alertname: WeirReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: w, instance: a}
            exp_annotations: {summary: "weir at a could not load a change, and kept its old rules"}
      - eval_time: 3m
        alertname: WeirWebhookFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: w, instance: a, result: lost}
            exp_annotations: {summary: "An alert from weir at a did not reach its webhook"}
      - eval_time: 25m
        alertname: WeirStoreFull
      - eval_time: 25m
        alertname: WeirReloadFailed
