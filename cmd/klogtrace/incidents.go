package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/notify/history"
	"github.com/klogtrace/klogtrace/internal/terminal"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

type incidentsFlags struct {
	cluster       string
	notices, json bool
}

func (c *console) incidentsCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:   "incidents [FLAGS] --from STORE | FILE…",
		Short: "List the incidents that the plugins have found",
		Long: "Lists the incidents that the plugins have stored, with one line for what several agents said of one outage. " +
			"It asks a store for no other event. A FILE holds events, as the sink file writes them.",
		Example: `  klogtrace incidents --from loki --url http://loki:3100 --since 7d
  klogtrace incidents --from elasticsearch --url https://es:9200 --cluster prod --json`,
	})
	var flags incidentsFlags
	cl.StringVar(&flags.cluster, "cluster", "", "List only the cluster with this `name`")
	cl.BoolVar(&flags.notices, "notices", false, "Also list notices")
	cl.BoolVar(&flags.json, "json", false, "Print each as a line of JSON, with what every agent said")
	cl.addStoreFlags()
	cl.StringVar(&cl.input.since, "since", "7d", "With --from, start at this `time`, clock or duration before now")
	cl.StringVar(&cl.input.until, "until", "", "With --from, end at this `time`, clock or duration before now")
	for _, name := range []string{"since", "until"} {
		cl.input.store.needs[name] = []string{fromLoki, fromElasticsearch}
	}
	cl.Lookup("from").Usage = "Read from this `store`: loki, or elasticsearch (also for OpenSearch)"
	for _, name := range []string{"context", "kubeconfig", "save"} {
		cl.Lookup(name).Hidden = true
	}
	return cl.runs(func(cfg *config.Config, in *sources) error {
		if in.store.gathers() || in.store.from == "" && cl.NArg() == 0 {
			return usageError{errors.New("name the store that the plugins send to, as in klogtrace incidents --from loki --url http://loki:3100")}
		}
		return c.incidents(cfg, in, flags)
	})
}

func (c *console) incidents(cfg *config.Config, in *sources, flags incidentsFlags) error {
	now := time.Now()
	asked, err := timerange.Parse(in.since, in.until, now)
	if err != nil {
		return usageError{err}
	}
	var told history.History
	in.onlyIncidents = true
	unread, err := c.readFiles(cfg, in, &told)
	if err != nil {
		return err
	}
	if told.Unreadable > 0 {
		c.say("%d events of kind incident hold no incident; is that key in drop_keys?", told.Unreadable)
	}
	all := told.Outages(cmp.Or(asked.Until, now))
	outages := slices.DeleteFunc(slices.Clone(all), func(o *history.Outage) bool {
		return o.Severity == diagnose.Notice && !flags.notices || flags.cluster != "" && o.Cluster != flags.cluster
	})
	isWhole := unread == 0 && told.Unreadable == 0 && len(in.gaps) == 0
	switch {
	case flags.json:
		err = writeOutagesAsJSON(c.stdout, outages)
	case len(outages) > 0:
		err = writeOutages(c.stdout, outages)
	case isWhole:
		_, err = fmt.Fprintln(c.stdout, whyNoneIsListed(all, &in.store))
	}
	return cmp.Or(quietIfClosed(err), failIf(!isWhole))
}

// whyNoneIsListed never says that all was well, since no incident is also what a wrong flag gives.
func whyNoneIsListed(leftOut []*history.Outage, store *storeFlags) string {
	var clusters []string
	for _, o := range leftOut {
		clusters = append(clusters, cmp.Or(terminal.Safe(o.Cluster), "(no name)"))
	}
	slices.Sort(clusters)
	switch {
	case len(leftOut) > 0:
		return fmt.Sprintf("No incident to list. Notices and other clusters' incidents are left out: %d, in %s.", len(leftOut), strings.Join(slices.Compact(clusters), ", "))
	case store.selector != "":
		return "No incident is stored under this --selector. To choose a cluster that only attributes name, use --cluster."
	}
	return "No agent has told of an incident. To look in the logs themselves, use klogtrace report."
}

func writeOutages(out io.Writer, outages []*history.Outage) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	rows := [][]string{{"START (UTC)", "LASTED", "CLUSTER", "SEVERITY", "STATE", "CAUSE", "AGENTS", "WHAT"}}
	for _, o := range outages {
		what := o.Summary()
		if symptoms := o.Symptoms(); symptoms != nil {
			what += " With it: " + strings.Join(symptoms, ", ") + "."
		}
		rows = append(rows, []string{
			o.Start.UTC().Format(time.DateTime), o.End.Sub(o.Start).Round(time.Second).String(), cmp.Or(o.Cluster, "-"),
			string(o.Severity), string(o.State), string(o.Cause), fmt.Sprint(len(o.SeenBy)), what,
		})
	}
	for _, row := range rows {
		for i := range row {
			row[i] = terminal.Safe(row[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // nothing is written before Flush
	}
	return table.Flush()
}

func writeOutagesAsJSON(out io.Writer, outages []*history.Outage) error {
	for _, o := range outages {
		line, err := json.Marshal(o)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out, terminal.SafeJSON(string(line))); err != nil {
			return err
		}
	}
	return nil
}
