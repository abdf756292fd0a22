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
      # Agents report on a grid of 5 s, and a flush between its points keeps their alerts together.
      group_wait: 27s
      group_interval: 30s
      repeat_interval: 4h

# An agent that sees one node cannot know that its trouble is a symptom of what another node sees.
inhibit_rules:
  # etcd fails everybody, and one node knows why.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd_corrupt|etcd_defrag|etcd_disk|etcd_quorum"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd|etcd_election|watch_cache|queue|unknown"']
    equal: [cluster]
  # A lost quorum is also lost members.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd_corrupt|etcd_quorum"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd_member_down"']
    equal: [cluster]
  # One lost member may last for days, so it holds back no more than this.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd_corrupt|etcd_quorum|etcd_member_down"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "etcd_election|etcd_unreachable"']
    equal: [cluster]
  # Clients get no answer.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "apiserver_exited|apiserver_killed|apiserver_stalled|datastore|etcd|etcd_corrupt|etcd_defrag|etcd_disk|etcd_election|etcd_quorum"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "apiserver_unreachable|lease_lost|node_not_ready"']
    equal: [cluster]
  # Leases cannot be renewed.
  - source_matchers: [alertname = KlogtraceIncident, 'cause =~ "certificate|etcd_space|queue|unauthenticated"']
    target_matchers: [alertname = KlogtraceIncident, 'cause =~ "lease_lost|node_not_ready"']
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
        # Alertmanager also sends a message when only some nodes have seen the end. One with a new cause in it is never titled so.
        title: '{{ if and .Alerts.Firing .Alerts.Resolved .CommonLabels.cause }}STILL {{ end }}{{ .Status | toUpper }}{{ with .GroupLabels.cluster }} in {{ . }}{{ end }}'
        text: |-
          {{ range .Alerts }}*{{ if eq .Status "resolved" }}resolved{{ else }}{{ .Labels.severity }}{{ end }}*{{ with .Labels.node }}, as seen from {{ . }}{{ end }}: {{ .Annotations.summary }}
          {{ end }}
          {{- with .Alerts.Firing }}{{ with (index . 0).Annotations }}
          {{- with .description }}Why: {{ . }}
          {{ end }}{{ with .suspect }}Suspect: {{ . }}
          {{ end }}{{ with .action }}Next: {{ . }}
          {{ end }}{{ .runbook_url }}{{ end }}{{ end }}
