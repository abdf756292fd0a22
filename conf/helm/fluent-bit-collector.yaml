# Values to add to a release of the chart fluent/fluent-bit-collector. Set the image and the url.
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

# Without it the pod has nowhere to write that outlasts it, and a kill loses lines.
storage:
  enabled: true

extraConfig:
  klogtrace:
    plugins:
      - /klogtrace/bin/out_klogtrace.so
    pipeline:
      outputs:
        - name: klogtrace
          match_regex: kube\.kube-system\..*\.(kube-apiserver|kube-controller-manager|kube-scheduler|etcd)$
          retry_limit: no_limits
          # The dot keeps Fluent Bit from taking our files for its own chunks.
          state_dir: /fluent-bit/data/.klogtrace
          sink: loki
          url: http://loki-gateway.loki.svc
          tenant_id: klogtrace
          # To be told of incidents, name the cluster and every Alertmanager, or a webhook:
          # attributes: cluster=prod
          # alertmanager_url: http://alertmanager-0.alertmanager.monitoring.svc:9093
          # notify_url: ${NOTIFY_URL}
          # With redact, give all nodes one key from a Secret, so that their stand-ins agree:
          # redact_key: ${REDACT_KEY}
