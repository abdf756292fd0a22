package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/input/store"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// The values of --from.
const (
	fromCluster       = "cluster"
	fromNode          = "node"
	fromLoki          = "loki"
	fromElasticsearch = "elasticsearch"
)

// storeFlags say what is read in place of files.
type storeFlags struct {
	from, selector, index string
	kubeconfig, save      string
	contexts              []string
	// needs has, for each flag, the values of --from that it goes with.
	needs map[string][]string
}

func (s *storeFlags) gathers() bool { return s.from == fromCluster || s.from == fromNode }

// connectionOptions are the options of the sinks that also apply to reading.
var connectionOptions = []string{
	"url", "timeout", "ca_file", "cert_file", "key_file", "insecure_skip_verify", "http_user", "http_passwd",
	"bearer_token", "bearer_token_file", "header", "tenant_id", "http_api_key",
}

func (cl *commandLine) addStoreFlags() {
	s := &cl.input.store
	cl.StringVar(&s.from, "from", "", "Read from this `source` in place of files: cluster (through kubectl), node (this machine), loki, or elasticsearch (also for OpenSearch)")
	cl.completeWith("from", fromCluster, fromNode, fromLoki, fromElasticsearch)
	cl.StringSliceVar(&s.contexts, "context", nil, "With --from cluster, the `names` of kubectl's contexts to read, in place of the current one")
	cl.StringVar(&s.kubeconfig, "kubeconfig", "", "With --from cluster, the `file` that kubectl is to use")
	cl.StringVar(&s.save, "save", "", "With --from cluster or node, also keep the logs in this `file`, a .tar.gz or .zip, without the bodies of requests")
	cl.listUnder("From a cluster or a node", "from", "context", "kubeconfig", "save")

	cl.StringVar(&s.selector, "selector", "", "Read only what this `query` selects: pairs such as cluster=prod, or LogQL, or a Lucene query")
	cl.StringVar(&s.index, "index", "klogtrace*", "With --from elasticsearch, the `indices` to read, as a list of patterns")
	ofStores := []string{"selector", "index"}
	for _, option := range config.Options {
		if !slices.Contains(connectionOptions, option.Name) && !strings.HasPrefix(option.Name, "aws_") {
			continue
		}
		switch option.Name {
		case "url":
			option.Help = "The store to read, as https://loki:3100"
		case "timeout":
			option.Help = "Deadline for one query, or for one call of kubectl"
			option.Default = "2m"
		}
		option.Sinks = nil
		cl.addOption(&option)
		ofStores = append(ofStores, flagName(option.Name))
	}
	cl.listUnder("From a store", ofStores...)

	s.needs = map[string][]string{"context": {fromCluster}, "kubeconfig": {fromCluster}, "save": {fromCluster, fromNode}}
	for _, name := range ofStores {
		s.needs[name] = []string{fromLoki, fromElasticsearch}
	}
	s.needs["timeout"] = []string{fromCluster, fromNode, fromLoki, fromElasticsearch}
}

// chooseSources takes the files, or standard input without any, or the value of --from in their place.
func (cl *commandLine) chooseSources(files []string) (err error) {
	in := &cl.input
	if in.store.from == "opensearch" {
		in.store.from = fromElasticsearch
	}
	cl.Visit(func(f *pflag.Flag) {
		if needed := in.store.needs[f.Name]; needed != nil && !slices.Contains(needed, in.store.from) {
			err = fmt.Errorf("--%s needs --from %s; see %s --help", f.Name, strings.Join(needed, " or --from "), cl.command.CommandPath())
		}
	})
	switch {
	case !slices.Contains([]string{"", fromCluster, fromNode, fromLoki, fromElasticsearch}, in.store.from):
		return fmt.Errorf("--from: there is no source %q; use cluster, node, loki or elasticsearch", in.store.from)
	case err != nil:
		return err
	case in.store.from == "":
		if in.files = files; len(files) == 0 {
			in.files = []string{"-"}
		}
		return nil
	case len(files) > 0:
		return fmt.Errorf("--from reads no files, but %s is named; to use both, pipe klogtrace parse --from into a command that also has - among its files", files[0])
	}
	in.files = []string{in.store.from}
	if timeout := cl.options["timeout"]; timeout.value == "" {
		timeout.value = timeout.Default // which is not the sinks'
	}
	return nil
}

func openStore(cfg *config.Config, in *sources) (s input.Store, closeStore func(), err error) {
	query, err := queryOf(in, time.Now())
	if err != nil {
		return nil, nil, usageError{err}
	}
	example := "https://elasticsearch:9200"
	if in.store.from == fromLoki {
		example = "https://loki:3100"
	}
	client, err := httpclient.NewClient(&cfg.Target, example)
	if err != nil {
		return nil, nil, err
	}
	if in.store.from == fromLoki {
		return store.NewLoki(client, query), client.Close, nil
	}
	return store.NewElasticsearch(client, query), client.Close, nil
}

func queryOf(in *sources, now time.Time) (store.Query, error) {
	const defaultSpan = time.Hour
	w, err := timerange.Parse(in.since, in.until, now)
	if in.forReport {
		w = w.WithContext()
	}
	query := store.Query{Since: w.Since, Until: cmp.Or(w.Until, now), Selector: strings.TrimSpace(in.store.selector), Index: in.store.index, OnlyIncidents: in.onlyIncidents}
	if query.Since.IsZero() {
		query.Since = query.Until.Add(-defaultSpan)
	}
	return query, err
}
