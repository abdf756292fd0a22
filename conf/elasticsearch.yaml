# Tails the control plane's logs and sends their events to Elasticsearch or OpenSearch.
#   KLOGTRACE_LOG='/path/to/*.log' KLOGTRACE_URL=http://elasticsearch:9200 fluent-bit -c conf/elasticsearch.yaml
includes:
  - input.yaml

pipeline:
  outputs:
    - name: klogtrace
      match: klog.*
      retry_limit: no_limits # the default of 1 deletes a chunk after its second failure
      state_dir: state/klogtrace
      sink: elasticsearch
      url: ${KLOGTRACE_URL}
