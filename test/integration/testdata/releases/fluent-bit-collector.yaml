# The values of a release that is already running.
image: {tag: 3.2.10}
hotReload: {enabled: true}
env: [{name: THEIR_PORT, value: "9880"}]
storage: {enabled: true, hostPath: /var/lib/theirs}
extraConfig:
  theirs:
    pipeline:
      filters: [{name: record_modifier, match: "*", record: team platform}]
config:
  includes: [theirs.yaml]
  pipeline:
    inputs:
      - name: tail
        path: /var/log/containers/*.log
        tag_regex: (?<pod_name>[^_/]+)_(?<namespace_name>[^_]+)_(?<container_name>.+)-
        tag: kube.<namespace_name>.<pod_name>.<container_name>
        read_from_head: true
        multiline.parser: cri
        skip_long_lines: true
        storage.type: ${STORAGE_TYPE_PREFER_FS}
        db: ${STORAGE_PATH}/tail.db
        processors:
          logs: [{name: kubernetes, use_tag_for_meta: true, kube_tag_prefix: kube., regex_parser: kubernetes-tag}]
    outputs:
      - name: http
        match: "*"
        port: ${THEIR_PORT}
