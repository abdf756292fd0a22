# The values of a release that is already running.
image: {tag: 3.2.10}
hotReload: {enabled: true}
env: [{name: THEIR_PORT, value: "9880"}]
extraVolumes: [{name: buffer, hostPath: {path: /var/lib/theirs}}]
extraVolumeMounts: [{name: buffer, mountPath: /buffer}]
config:
  extraFiles:
    theirs.lua: "-- theirs"
  service: |
    [SERVICE]
        Flush        1
        HTTP_Server  On
        storage.path /buffer/chunks
  inputs: |
    [INPUT]
        Name             tail
        Path             /var/log/containers/*.log
        multiline.parser docker, cri
        Tag              kube.*
        DB               /buffer/tail.db
        Read_From_Head   On
        Skip_Long_Lines  On
        storage.type     filesystem
  filters: |
    [FILTER]
        Name             kubernetes
        Match            kube.*
        Use_Tag_For_Meta On
        Merge_Log        On
        Keep_Log         Off
  outputs: |
    [OUTPUT]
        Name  http
        Match kube.*
        Port  ${THEIR_PORT}
