# Apply an overlay, which adds output.yaml, rather than this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: klogtrace
resources:
  - namespace.yaml
  - daemonset.yaml
configMapGenerator:
  - name: klogtrace-config
    files:
      - fluent-bit.yaml
      - rules.yaml
  # An overlay and the Secret override these. Empty means unset.
  - name: klogtrace-env
    literals:
      # The API server's --audit-log-path. A file that is not there is no error.
      - AUDIT_LOG=/var/log/kubernetes/audit.log,/var/log/kubernetes/audit/audit.log
      # On a busy cluster, set slow,failed: healthy audit records are then shipped as summaries.
      - AUDIT_KEEP=
      # Name the cluster, as in ATTRIBUTES=cluster=prod.
      - ATTRIBUTES=
      # Who is told of incidents. NOTIFY_URL belongs in the Secret.
      - ALERTMANAGER_URL=
      - NOTIFY_URL=
      # With REDACT, put REDACT_KEY in the Secret, so that all nodes give a value the same stand-in.
      - REDACT=
      - REDACT_KEY=
      - TENANT_ID=
      - HTTP_USER=
      - HTTP_PASSWD=
      - BEARER_TOKEN=
      - HTTP_API_KEY=
