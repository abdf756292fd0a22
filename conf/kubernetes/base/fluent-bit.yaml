# docs/install.md explains each setting.
includes:
  - output.yaml

service:
  storage.path: /var/lib/klogtrace/storage
  storage.max_chunks_up: 16
  scheduler.cap: 30
  http_server: on
  http_listen: ${POD_IP} # where the probe goes, by IPv4 or IPv6
  http_port: 2020

pipeline:
  inputs:
    # No kubernetes filter: it would wait for the API server.
    - name: tail
      path: /var/log/containers/kube-apiserver-*_kube-system_kube-apiserver-*.log,/var/log/containers/kube-controller-manager-*_kube-system_kube-controller-manager-*.log,/var/log/containers/kube-scheduler-*_kube-system_kube-scheduler-*.log,/var/log/containers/etcd-*_kube-system_etcd-*.log
      tag: klog.*
      db: /var/lib/klogtrace/tail.db
      read_from_head: on
      refresh_interval: 5
      buffer_chunk_size: 128k
      buffer_max_size: 8M
      skip_long_lines: on
      storage.type: filesystem
      storage.pause_on_chunks_overlimit: on

    # An input of its own, so that a flood of audit records pauses no other log.
    - name: tail
      path: ${AUDIT_LOG}
      tag: klog.*
      db: /var/lib/klogtrace/audit.db
      read_from_head: on
      refresh_interval: 5
      buffer_chunk_size: 128k
      buffer_max_size: 8M # a record with bodies can be longer still, and is then skipped
      skip_long_lines: on
      storage.type: filesystem
      storage.pause_on_chunks_overlimit: on
