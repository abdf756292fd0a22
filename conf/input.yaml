# What the YAML configs share. docs/install.md explains each setting.
service:
  plugins_file: conf/plugins.conf # from the working directory: a reload does not look beside this file
  storage.path: state/storage # in memory, a kill would lose the lines that are not flushed yet
  storage.max_chunks_up: 16 # a chunk is up to 2 MB, and by default 128 are kept in memory
  scheduler.cap: 30 # otherwise, while the queue is full, the wait between retries grows to 2000 s
  hot_reload: on
  hot_reload.ensure_thread_safety: off # otherwise a reload never ends while the queue is full

pipeline:
  inputs:
    # No parser is needed: the plugin reads plain, CRI and Docker files.
    - name: tail
      path: ${KLOGTRACE_LOG} # with commas: the logs of the API server, its audit, etcd, the controller manager and the scheduler
      tag: klog.* # the * keeps the lines of different files apart
      read_from_head: on
      refresh_interval: 5 # a file that appears just after a rotation is found this much later; by default 60 s
      db: state/tail.db
      buffer_chunk_size: 128k # each read updates the db, so larger reads cost less
      buffer_max_size: 64M # by default one line over 32 KiB abandons the rest of its file
      skip_long_lines: on
      storage.type: filesystem
      storage.pause_on_chunks_overlimit: on # past max_chunks_up, the chunks of a backlog would otherwise come out of order
