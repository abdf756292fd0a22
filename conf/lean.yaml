# As loki.yaml, for a busy cluster. It sums up healthy audit records, and leaves out kinds and keys that no diagnosis reads.
#   KLOGTRACE_LOG='/path/to/*.log' KLOGTRACE_URL=http://loki:3100 fluent-bit -c conf/lean.yaml
includes:
  - input.yaml

pipeline:
  outputs:
    - name: klogtrace
      match: klog.*
      retry_limit: no_limits
      state_dir: state/klogtrace
      sink: loki
      url: ${KLOGTRACE_URL}
      # These three options are the preset, and suit any sink.
      audit_keep: slow,failed
      exclude_kinds: admission_plugins_loaded,api_skipped,cache_synced,cache_waiting,quota_evaluator_added
      drop_keys: stream,$request['user_agent'],$trace['fields']['accept'],$trace['fields']['protocol'],$kubernetes['annotations'],$kubernetes['labels'],$kubernetes['pod_id'],$kubernetes['docker_id'],$kubernetes['container_hash']
