package main

import (
	"cmp"
	"errors"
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

// storeFlags say which store is read, and what of it.
type storeFlags struct {
	from, selector, index string
	names                 []string // of every flag that needs --from
}

// connectionOptions are the options of the sinks that also apply to reading.
var connectionOptions = []string{
	"url", "timeout", "ca_file", "cert_file", "key_file", "insecure_skip_verify", "http_user", "http_passwd",
	"bearer_token", "bearer_token_file", "header", "tenant_id", "http_api_key",
}

func (cl *commandLine) addStoreFlags() {
	s := &cl.input.store
	cl.StringVar(&s.from, "from", "", "Read from a `store` in place of files: loki, or elasticsearch (also for OpenSearch)")
	cl.StringVar(&s.selector, "selector", "", "With --from, read only what this `query` selects: pairs such as cluster=prod, or LogQL, or a Lucene query")
	cl.StringVar(&s.index, "index", "klogtrace*", "With --from elasticsearch, the `indices` to read, as a list of patterns")
	cl.completeWith("from", "loki", "elasticsearch")
	s.names = []string{"selector", "index"}
	for _, option := range config.Options {
		if !slices.Contains(connectionOptions, option.Name) && !strings.HasPrefix(option.Name, "aws_") {
			continue
		}
		switch option.Name {
		case "url":
			option.Help = "The store to read, as https://loki:3100"
		case "timeout":
			option.Help = "Deadline for one query"
			option.Default = "2m"
		}
		option.Sinks = nil
		cl.addOption(&option)
		s.names = append(s.names, flagName(option.Name))
	}
	cl.listUnder("From a store", slices.Concat([]string{"from"}, s.names)...)
}

// chooseSources takes the files, or standard input without any, or the store's name in their place.
func (cl *commandLine) chooseSources(files []string) (err error) {
	in := &cl.input
	if in.store.from == "" {
		if in.files = files; len(files) == 0 {
			in.files = []string{"-"}
		}
		cl.Visit(func(f *pflag.Flag) {
			if slices.Contains(in.store.names, f.Name) {
				err = fmt.Errorf("--%s needs --from loki or --from elasticsearch; see %s --help", f.Name, cl.command.CommandPath())
			}
		})
		return err
	}
	switch {
	case !slices.Contains([]string{"loki", "elasticsearch", "opensearch"}, in.store.from):
		return fmt.Errorf("--from: there is no store %q; use loki or elasticsearch", in.store.from)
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
	if in.follow {
		return nil, nil, usageError{errors.New("--follow reads files and pipes, and cannot be used with --from")}
	}
	query, err := queryOf(in, time.Now())
	if err != nil {
		return nil, nil, usageError{err}
	}
	example := "https://elasticsearch:9200"
	if in.store.from == "loki" {
		example = "https://loki:3100"
	}
	client, err := httpclient.New(&cfg.Delivery, example)
	if err != nil {
		return nil, nil, err
	}
	if in.store.from == "loki" {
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
	query := store.Query{Since: w.Since, Until: cmp.Or(w.Until, now), Selector: strings.TrimSpace(in.store.selector), Index: in.store.index}
	if query.Since.IsZero() {
		query.Since = query.Until.Add(-defaultSpan)
	}
	return query, err
}
