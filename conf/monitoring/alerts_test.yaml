# promtool test rules conf/monitoring/alerts_test.yaml
# A case that asks for ALERTS lists every alert that fires, so it also shows that no other does.
rule_files:
  - alerts.yaml

tests:
  - name: a root alerts at once and until it ends, and notices and symptoms never
    interval: 1m
    input_series:
      - {series: 'klogtrace_sends_total', values: 0x10}
      - {series: 'klogtrace_open_incidents{cluster="prod", cause="request_flood", severity="outage", subject="<!here> a.example"}', values: _ 1 1 stale}
      - {series: 'klogtrace_open_incidents{cluster="prod", cause="lease_lost", severity="degraded", symptom="true"}', values: 1x10}
      - {series: 'klogtrace_open_incidents{cluster="prod", cause="apiserver_starting", severity="notice"}', values: 1x10}
    alert_rule_test:
      - eval_time: 1m
        alertname: KlogtraceIncident
        exp_alerts:
          - exp_labels: {cluster: prod, cause: request_flood, severity: outage, subject: "<!here> a.example"}
            exp_annotations:
              summary: The control plane has an incident of the cause request_flood (__here_ a_example).
              action: Read its evidence and next step at the top of the dashboard, or run klogtrace incidents.
              runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/diagnosis.md
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 3m, exp_samples: []}

  - name: a short failure is quiet, and a lasting one is not
    interval: 1m
    input_series:
      - {series: 'klogtrace_sends_total', values: 0x60}
      - {series: 'klogtrace_retries_total', values: 0 3x19 3+8x40}
      - {series: 'klogtrace_diagnosis_skipped_events_total{reason="overload"}', values: 0 3x19 3+8x40}
      - {series: 'klogtrace_diagnosis_skipped_events_total{reason="long_backlog"}', values: 0+9x60}
      - {series: 'klogtrace_notifications_total{receiver="webhook", outcome="failed"}', values: 0 3x19 3+8x40}
      - {series: 'klogtrace_notifications_total{receiver="webhook", outcome="sent"}', values: 0+2x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KlogtraceDeliveryFailing"}', value: 1}
          - {labels: '{alertname="KlogtraceDiagnosisIncomplete"}', value: 1}
          - {labels: '{alertname="KlogtraceNotificationsFailing"}', value: 1}

  - name: the queue, losses and faults of our own
    interval: 1m
    input_series:
      - {series: 'klogtrace_sends_total', values: 0x45}
      - {series: 'klogtrace_queue_limit_bytes', values: 100x45}
      - {series: 'klogtrace_queue_bytes', values: 40x20 60x25}
      - {series: 'klogtrace_queue_oldest_event_age_seconds', values: 300x20 700+60x25}
      - {series: 'klogtrace_parked_events', values: 1x5 0x14 2x25}
      - {series: 'klogtrace_refused_events_total', values: 0x30 1x15}
      - {series: 'klogtrace_lost_events_total{reason="damaged"}', values: 0x30 1x15}
      - {series: 'klogtrace_damaged_chunks_total', values: 0x30 1x15}
      - {series: 'klogtrace_internal_errors_total', values: 0x30 1x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KlogtraceQueueFilling"}', value: 1}
          - {labels: '{alertname="KlogtraceQueueBehind"}', value: 1}
          - {labels: '{alertname="KlogtraceEventsParked"}', value: 1}
          - {labels: '{alertname="KlogtraceEventsRefused"}', value: 1}
          - {labels: '{alertname="KlogtraceEventsLost"}', value: 1}
          - {labels: '{alertname="KlogtraceChunksDamaged"}', value: 1}
          - {labels: '{alertname="KlogtraceInternalErrors"}', value: 1}

  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'klogtrace_sends_total', values: 0x5 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="KlogtraceAbsent"}', value: 1}]}
