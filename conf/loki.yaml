# Tails the control plane's logs and sends their events to Loki.
#   KLOGTRACE_LOG='/path/to/*.log' KLOGTRACE_URL=http://loki:3100 fluent-bit -c conf/loki.yaml
includes:
  - input.yaml

pipeline:
  outputs:
    - name: klogtrace
      match: klog.*
      retry_limit: no_limits # the default of 1 deletes a chunk after its second failure
      state_dir: state/klogtrace
      sink: loki
      url: ${KLOGTRACE_URL}
