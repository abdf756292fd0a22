# Prometheus rules; alerts_test.yaml has a case for each alert.
groups:
  # Leave this group out if the agents have alertmanager_url, or each incident alerts twice.
  - name: klogtrace-cluster
    rules:
      # The labels cluster, cause, severity and subject are the metric's.
      - alert: KlogtraceIncident
        expr: klogtrace_open_incidents{severity!="notice", symptom=""} > 0
        annotations:
          summary: The control plane has an incident of the cause {{ $labels.cause }}{{ with $labels.subject }} ({{ reReplaceAll "[^A-Za-z0-9 ,/_-]" "_" . }}){{ end }}.
          action: Read its evidence and next step at the top of the dashboard, or run klogtrace incidents.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/diagnosis.md

  - name: klogtrace-plugin
    rules:
      - alert: KlogtraceDeliveryFailing
        expr: increase(klogtrace_retries_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Events are waiting on disk, because the target does not take them.
          action: Read Fluent Bit's log, which quotes the target's answer and says what to change.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceQueueFilling
        expr: klogtrace_queue_bytes / (klogtrace_queue_limit_bytes > 0) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The queue is over half full. When it is full, lines wait in Fluent Bit and in their files.
          action: Mend the target, as Fluent Bit's log says, delete the rejected files that you have dealt with, or raise queue_limit.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceQueueBehind
        expr: klogtrace_queue_oldest_event_age_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events have waited in the queue for over ten minutes, so the store lacks the latest ones.
          action: Read Fluent Bit's log. If it shows no failure, the target takes events more slowly than they come.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceEventsParked
        expr: klogtrace_parked_events > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The target keeps failing on some events, while it takes the others.
          action: Read Fluent Bit's log, which quotes the target's answer. They are sent once that is mended.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceEventsRefused
        expr: increase(klogtrace_refused_events_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The target has refused events for good.
          action: Read their reasons in the rejected files in state_dir, mend the cause, and give those files to klogtrace send.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceEventsLost
        expr: increase(klogtrace_lost_events_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Events have been lost from state_dir ({{ $labels.reason }}).
          action: Read Fluent Bit's log, mend the disk or raise queue_limit, and backfill that time with klogtrace send.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceNotificationsFailing
        expr: sum without (outcome) (increase(klogtrace_notifications_total{outcome!="sent"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Incidents are not reaching the {{ $labels.receiver }}.
          action: Read Fluent Bit's log, which quotes the answer, and try again with klogtrace check --send.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceDiagnosisIncomplete
        expr: increase(klogtrace_diagnosis_skipped_events_total{reason!="long_backlog"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The live diagnosis leaves events out ({{ $labels.reason }}), and may miss an incident.
          action: For out_of_time, check the clocks. Otherwise give the agent more CPU, or divide its clusters among several aggregators.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceChunksDamaged
        expr: increase(klogtrace_damaged_chunks_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Part of a Fluent Bit chunk could not be read, and its lines are lost.
          action: Check the node's disk, and backfill that time with klogtrace send.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceInternalErrors
        expr: increase(klogtrace_internal_errors_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: klogtrace has met a fault of its own.
          action: Report the internal error in Fluent Bit's log, with the event whose problem is malformed.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts

      - alert: KlogtraceAbsent
        expr: absent(klogtrace_sends_total)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No klogtrace is being scraped, so none of these alerts can fire.
          action: Check the klogtrace pods, metrics_listen, and Prometheus's targets.
          runbook_url: https://github.com/klogtrace/klogtrace/blob/main/docs/monitoring.md#alerts
