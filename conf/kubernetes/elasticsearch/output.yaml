pipeline:
  # These two put the node's name in kubernetes.host.
  filters:
    - name: record_modifier
      match: klog.*
      record: host ${NODE_NAME}
    - name: nest
      match: klog.*
      operation: nest
      wildcard: host
      nest_under: kubernetes

  outputs:
    - name: klogtrace
      match: klog.*
      retry_limit: no_limits
      state_dir: /var/lib/klogtrace/state
      metrics_listen: ":2021" # IPv4 and IPv6
      default_server: kube-apiserver-${NODE_NAME} # the audit log does not say whose it is
      attributes: ${ATTRIBUTES}
      alertmanager_url: ${ALERTMANAGER_URL}
      notify_url: ${NOTIFY_URL}
      rules: /etc/klogtrace/rules.yaml
      audit_keep: ${AUDIT_KEEP}
      redact: ${REDACT}
      redact_key: ${REDACT_KEY}
      sink: elasticsearch
      url: ${KLOGTRACE_URL}
      http_user: ${HTTP_USER}
      http_passwd: ${HTTP_PASSWD}
      http_api_key: ${HTTP_API_KEY}
