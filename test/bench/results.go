package main

import (
	"fmt"
	"slices"
)

// comparisons are pairs of pipelines: the first against the second.
var comparisons = [][2]string{
	{"klogtrace to file", "unparsed to file"},
	{"klogtrace to file, traces and stalls", "unparsed to file"},
	{"unparsed to null", "unparsed to file"},
	{"conf/loki.conf", "unparsed to file"},
	{"conf/loki.conf", "conf/input.conf, unparsed to Loki"},
	{"audit, conf/loki.conf", "audit, conf/input.conf, unparsed to Loki"},
	{"Lua to file", "klogtrace to file"},
	{"regex to file", "klogtrace to file"},
	{"collector to file", "klogtrace to file"},
	{"Lua to Loki", "klogtrace to Loki"},
	{"Lua to Loki", "conf/loki.conf"},
	{"Lua to Elasticsearch", "klogtrace to Elasticsearch"},
	{"klogtrace to Loki, queue and metrics", "klogtrace to Loki"},
	{"audit, klogtrace to file", "audit, JSON parser to file"},
	{"audit, klogtrace keeping slow and failed", "audit, JSON parser and grep"},
	{"audit, unparsed to null", "audit, JSON parser and grep"},
	{"audit, klogtrace report", "audit, jq"},
	{"CRI with metadata, klogtrace to file", "CRI with metadata, unparsed to file"},
	{"all traces, klogtrace to file", "all traces, unparsed to file"},
	{tenTimes + "klogtrace to file", tenTimes + "unparsed to file"},
	{tenTimes + "klogtrace report", tenTimes + "klogtrace report on one core"},
	{tenTimes + "audit, klogtrace report", tenTimes + "audit, klogtrace report on one core"},
	{"klogtrace parse", "gzip -1"},
}

const (
	// tenTimes before a name makes it the same pipeline on ten times the log.
	tenTimes = "ten times the log, "
	// otherBuild before a name makes it the same pipeline with the build that -against names.
	otherBuild = "other build, "
)

func cpu(r result) float64    { return r.cpu }
func wall(r result) float64   { return r.wall }
func memory(r result) float64 { return r.memory }

func printResults(pipelines []*pipeline) {
	byName, pairs := make(map[string]*pipeline), slices.Clone(comparisons)
	fmt.Println("| Pipeline | Runs | CPU seconds, best | Median | Peak MiB, median |\n|---|---|---|---|---|")
	for _, p := range pipelines {
		byName[p.name] = p
		pairs = append(pairs, [2]string{tenTimes + p.name, p.name}, [2]string{p.name, otherBuild + p.name})
		fmt.Printf("| %s | %d | %.2f | %.2f | %.0f |\n", p.name, len(p.results), slices.Min(p.each(cpu)), median(p.each(cpu)), median(p.each(memory)))
	}
	fmt.Println("\n| This | Over | CPU, best | Median | Wall time, best | Median | MiB more |\n|---|---|---|---|---|---|---|")
	for _, pair := range pairs {
		if a, b := byName[pair[0]], byName[pair[1]]; a != nil && b != nil {
			fmt.Printf("| %s | %s | %s | %s | %+.0f |\n", a.name, b.name, ratios(a, b, cpu), ratios(a, b, wall), median(a.each(memory))-median(b.each(memory)))
		}
	}
}

func (p *pipeline) each(figure func(result) float64) (values []float64) {
	for _, r := range p.results {
		values = append(values, figure(r))
	}
	return values
}

// ratios prints the best run of a over the best of b, and then the median of their ratios within a round.
func ratios(a, b *pipeline, figure func(result) float64) string {
	var paired []float64
	for _, ofA := range a.results {
		for _, ofB := range b.results {
			if ofA.round == ofB.round {
				paired = append(paired, figure(ofA)/figure(ofB))
			}
		}
	}
	return fmt.Sprintf("%.2f | %.2f", slices.Min(a.each(figure))/slices.Min(b.each(figure)), median(paired))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
