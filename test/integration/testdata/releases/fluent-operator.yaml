# The values of a release that is already running. Its input, filters and output are the chart's own.
containerRuntime: containerd
fluentbit:
  image: {tag: 3.2.10}
  envVars: [{name: THEIRS, value: kept}]
  positionDB: {hostPath: {path: /var/lib/theirs}}
  input:
    systemd: {enable: false}
  filter:
    systemd: {enable: false}
  output:
    loki: {enable: true, host: 127.0.0.1, port: 9880}
