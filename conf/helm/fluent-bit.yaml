# Values to add to a release of the chart fluent/fluent-bit. Set the image and the url.
# They replace nothing of yours but the image and the tolerations. docs/install.md has the steps.
image:
  repository: registry.example.com/fluent-bit-klogtrace
  tag: "1"
  digest: ""

# Without one, the agent does not run on control-plane nodes. This one includes any that you have.
tolerations:
  - operator: Exists

# Add this to your own env, which a list here would replace. Without it, alerts name a pod, and are repeated when that is replaced.
#   - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}

config:
  extraFiles:
    klogtrace-plugins.conf: |
      [PLUGINS]
          Path /klogtrace/bin/out_klogtrace.so
    klogtrace-output.conf: |
      [SERVICE]
          Plugins_File /fluent-bit/etc/conf/klogtrace-plugins.conf

      [OUTPUT]
          Name        klogtrace
          Match_Regex .*_kube-system_(kube-apiserver|kube-controller-manager|kube-scheduler|etcd)-\w+\.log
          Retry_Limit no_limits
          # The one directory of the node that the chart mounts for writing.
          state_dir   /var/log/klogtrace
          sink        loki
          url         http://loki-gateway.loki.svc
          tenant_id   klogtrace
          # To be told of incidents, name the cluster and every Alertmanager, or a webhook:
          # attributes cluster=prod
          # alertmanager_url http://alertmanager-0.alertmanager.monitoring.svc:9093
          # notify_url ${NOTIFY_URL}
          # With redact, give all nodes one key from a Secret, so that their stand-ins agree:
          # redact_key ${REDACT_KEY}
