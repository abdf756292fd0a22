# An Alertmanager config that makes one notification of what all agents of a cluster say of one outage.
# Set the receiver. To use your own config, copy the inner route and the inhibit_rules into it.
route:
  receiver: on-call
  group_by: [alertname, cluster]
  routes:
    - matchers: [alertname = KlogtraceIncident]
      # Not by cause: agents may name one outage differently.
      group_by: [cluster]
      # Long enough for every node to report, so that the root can hold back its symptoms.
      group_wait: 30s
      group_interval: 1m
      repeat_interval: 4h

# An agent that sees one node cannot know that its trouble is a symptom of what another node sees.
inhibit_rules:
  # etcd is at fault, and one node knows how.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd_quorum|etcd_disk|etcd_defrag|etcd_space|etcd_corrupt|etcd_member_down"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd|etcd_election|etcd_unreachable"']
    equal: [cluster]
  - source_matchers: [alertname = KlogtraceIncident, cause = etcd_quorum]
    target_matchers: [alertname = KlogtraceIncident, cause = etcd_member_down]
    equal: [cluster]
  # Clients and leaders on other nodes suffer from a server, from etcd or from a webhook.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd.*|datastore|apiserver_(killed|exited|stalled)|admission_webhook|request_flood"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "apiserver_unreachable|lease_lost|queue|unknown"']
    equal: [cluster]
  # Nodes may judge one cause differently.
  - source_matchers: [alertname = KlogtraceIncident, severity = outage]
    target_matchers: [alertname = KlogtraceIncident, severity = degraded]
    equal: [cluster, cause, subject]

receivers:
  - name: on-call
    slack_configs:
      - api_url_file: /etc/alertmanager/slack-url
        send_resolved: true
        title: '{{ .Status | toUpper }}{{ with .GroupLabels.cluster }} in {{ . }}{{ end }}'
        text: |-
          {{ range .Alerts }}*{{ if eq .Status "resolved" }}resolved{{ else }}{{ .Labels.severity }}{{ end }}*{{ with .Labels.node }}, as seen from {{ . }}{{ end }}: {{ .Annotations.summary }}
          {{ end }}
          {{- with .Alerts.Firing }}{{ with (index . 0).Annotations }}
          {{- with .description }}Why: {{ . }}
          {{ end }}{{ with .suspect }}Suspect: {{ . }}
          {{ end }}{{ with .action }}Next: {{ . }}
          {{ end }}{{ .runbook_url }}{{ end }}{{ end }}
