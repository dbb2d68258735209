# Prometheus alert rules, for a scrape job named "sessiongate". See docs/monitoring.md.
groups:
  - name: sessiongate
    rules:
      - alert: GateDown
        expr: up{job="sessiongate"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The gate behind {{ $labels.instance }} does not respond.

      - alert: ChecksUnavailable
        expr: sum by (instance) (rate(sessiongate_checks_total{reason="unavailable"}[2m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Users get 503, because too few memcached nodes or no database responds.

      - alert: NodeDown
        expr: sessiongate_node_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is down. Losing a second node now would end sessions."

      - alert: CopiesMissing
        expr: sessiongate_safe_to_restart_node == 0 and on (instance) count by (instance) (sessiongate_node_up) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Repair has not restored every replica. Run `sessiongate cluster status`.

      - alert: NodeEvicts
        expr: delta(sessiongate_node_evictions[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is evicting sessions. Give it more memory."

      - alert: SlowChecks
        expr: histogram_quantile(0.99, rate(sessiongate_check_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One check in a hundred takes over 100 ms.

      - alert: PasswordGuessing
        expr: sum(rate(sessiongate_events_total{event="login_failed"}[10m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than one login a second is failing.

      - alert: AuditEventsLost
        expr: increase(sessiongate_lost_events_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The audit log is blocked or cannot be written.

      - alert: LogLinesLost
        expr: increase(sessiongate_lost_log_lines_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The gate's standard error is blocked or cannot be written.
