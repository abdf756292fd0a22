pipeline:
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
      sink: loki
      url: ${KLOGTRACE_URL}
      tenant_id: ${TENANT_ID}
      # The pod's own host name changes with every pod.
      labels: job=klogtrace,$kind,$level,node=${NODE_NAME}
      http_user: ${HTTP_USER}
      http_passwd: ${HTTP_PASSWD}
      bearer_token: ${BEARER_TOKEN}
