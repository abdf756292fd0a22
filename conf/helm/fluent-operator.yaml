# Values to add to a release of the chart fluent/fluent-operator. Set the image.
# docs/install.md has the steps.
fluentbit:
  image:
    registry: registry.example.com
    repository: fluent-bit-klogtrace
    tag: "1"
  # Helm replaces lists. If you have args of your own, add them here.
  args: [-e, /klogtrace/bin/out_klogtrace.so]
  # With the chart's defaults, a kill, a long line or a new log would lose lines.
  input:
    tail:
      readFromHead: true
      bufferMaxSize: 8M
      storageType: filesystem
      pauseOnChunksOverlimit: "on"
  service:
    storage:
      path: /fluent-bit/tail/storage # in the volume positionDB; leave this out if you have a path
