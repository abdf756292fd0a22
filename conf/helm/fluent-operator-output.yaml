# Set the url, and apply this once the agents run with fluent-operator.yaml.
apiVersion: fluentbit.fluent.io/v1alpha2
kind: ClusterOutput
metadata:
  name: klogtrace
  labels:
    fluentbit.fluent.io/enabled: "true" # what the chart's ClusterFluentBitConfig selects
spec:
  # Do not set match or retry_limit at this level. In its YAML format, the Operator writes
  # those above a custom plugin's name, where they belong to another output or to none.
  customPlugin:
    # state_dir is in the volume that holds the positions of tail.
    # To be told of incidents, add "attributes cluster=prod", and alertmanager_url or notify_url.
    # With redact, add "redact_key ${REDACT_KEY}" and that variable from a Secret, so that all nodes agree.
    config: |
      name        klogtrace
      match_regex .*_kube-system_(kube-apiserver|kube-controller-manager|kube-scheduler|etcd)-\w+\.log
      retry_limit no_limits
      state_dir   /fluent-bit/tail/.klogtrace
      sink        loki
      url         http://loki-gateway.loki.svc
      tenant_id   klogtrace
      labels      job=klogtrace,$kind,$level,node=${NODE_NAME}
