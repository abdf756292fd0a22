# Your own signatures, silences and runbooks, as docs/monitoring.md describes. For example:
#
# signatures:
#   - cause: vault_sidecar
#     match: ACME-4711
#     next: Restart the sidecar.
# silences:
#   - cause: admission_webhook
#     subject: policy.example.com
# runbooks:
#   etcd_disk: https://wiki.example.com/etcd-disk
