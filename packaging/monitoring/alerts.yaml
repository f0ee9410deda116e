# Prometheus alert rules for weir. They group by `job`, so each deployment needs a job of its own.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        # A target that is down has no metrics, so a weir is one that had them within the day.
        expr: up == 0 and on (job, instance) last_over_time(weir_waiters[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "weir at {{ $labels.instance }} cannot be scraped"

      - alert: WeirRefusals
        expr: >
          sum by (job, policy) (increase(weir_decisions_total{result="refused"}[5m]))
          / sum by (job, policy) (increase(weir_decisions_total{result!="cancelled"}[5m])) > 0.05
          and sum by (job, policy) (increase(weir_decisions_total{result!="cancelled"}[5m])) >= 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Policy {{ $labels.policy }} refuses {{ $value | humanizePercentage }} of its requests"

      - alert: WeirStoreDown
        expr: weir_redis_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "weir at {{ $labels.instance }} cannot reach Redis"

      - alert: WeirDegraded
        expr: rate(weir_degraded_answers_total[2m]) > 0 and weir_redis_connected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "weir at {{ $labels.instance }} keeps answering without Redis, although it reaches it"

      - alert: WeirStoreSlow
        expr: histogram_quantile(0.99, rate(weir_redis_latency_seconds_bucket[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Redis takes over 50 ms for 1% of the calls from {{ $labels.instance }}"

      - alert: WeirStoreFull
        expr: increase(weir_store_full_refusals_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "weir at {{ $labels.instance }} has no room for new keys"

      - alert: WeirBreakerOpen
        expr: >
          sum by (job, policy) (increase(weir_breaker_openings_total[5m])) > 0
          or sum by (job, policy) (weir_breaker_state{state!="closed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "The breaker of policy {{ $labels.policy }} has opened"

      - alert: WeirHighLoad
        expr: avg_over_time(weir_load_ratio[2m]) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "weir at {{ $labels.instance }} has over 90% of its {{ $labels.resource }} in use"

      - alert: WeirReloadFailed
        expr: increase(weir_reload_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "weir at {{ $labels.instance }} could not load a change, and kept its old rules"

      - alert: WeirSaveFailed
        expr: increase(weir_save_failures_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "weir at {{ $labels.instance }} cannot save its state file"

      - alert: WeirWebhookFailed
        expr: increase(weir_webhook_messages_total{result="lost"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "An alert from weir at {{ $labels.instance }} did not reach its webhook"
