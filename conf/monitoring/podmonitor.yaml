# For the Prometheus Operator, which ignores the pods' prometheus.io annotations.
# Add the labels that your Prometheus selects PodMonitors by.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: klogtrace
  namespace: klogtrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: klogtrace
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true # an incident names its own cluster
      relabelings:
        # The dashboard's variable "server". Loki's streams have the same label.
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
