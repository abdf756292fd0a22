# Tails the control plane's logs and prints their events.
#   KLOGTRACE_LOG='/path/to/*.log' fluent-bit -c conf/fluent-bit.yaml
includes:
  - input.yaml

pipeline:
  outputs:
    - name: klogtrace
      match: klog.*
      retry_limit: no_limits # the default of 1 deletes a chunk after its second failure
      state_dir: state/klogtrace
      sink: stdout
