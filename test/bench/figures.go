package main

import (
	"fmt"
	"slices"

	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
)

// A figure compares the runs of two pipelines in one round.
type figure struct {
	name       string
	this, over *pipeline
	compare    func(this, over result) float64
}

func cpuRatio(this, over result) float64 { return this.cpuSeconds / over.cpuSeconds }
func addedMiB(this, over result) float64 { return this.peakMiB - over.peakMiB }
func percentOfBytes(this, over result) float64 {
	return 100 * float64(this.outputBytes) / float64(over.outputBytes)
}

func (b *bench) figures() []figure {
	stockFile := fluentbit.Output("file", "path", runDir, "file", outputName, "format", "plain")
	lean := leanPreset()
	// selectSlow is the cheapest way for jq to find slow requests: by their annotation, and not by their times.
	const selectSlow = `select(.annotations["apiserver.latency.k8s.io/total"])`
	var (
		serverToLoki   = newPipeline("conf/loki.conf", serverLog, everyEntry, b.ourLoki())
		serverNoEngine = newPipeline("conf/loki.conf, diagnose off", serverLog, everyEntry, b.ourLoki("diagnose", "off"))
		serverStock    = newPipeline("unparsed to Loki", serverLog, everyLine, b.stockLoki())
		auditToLoki    = newPipeline("conf/loki.conf", auditLog, everyEntry, b.ourLoki())
		auditNoEngine  = newPipeline("conf/loki.conf, diagnose off", auditLog, everyEntry, b.ourLoki("diagnose", "off"))
		auditStock     = newPipeline("unparsed to Loki", auditLog, everyLine, b.stockLoki())
		serverTailed   = newPipeline("tail alone, as shipped", serverLog, noOutput, b.shipped("@INCLUDE input.conf\n", "", fluentbit.Output("null")...))
		fileNoEngine   = newPipeline("klogtrace to a file, diagnose off", serverLog, everyEntry, b.baseline("raw.conf", ourFile("diagnose", "off")))
		leanNoEngine   = newPipeline("lean to a file, diagnose off", auditLog, anyOutput, b.baseline("raw.conf", ourFile(append(lean, "diagnose", "off")...)))
		toFile         = newPipeline("klogtrace to a file", serverLog, everyEntry, b.baseline("raw.conf", ourFile()))
		unparsedToFile = newPipeline("unparsed to a file", serverLog, everyLine, b.baseline("raw.conf", stockFile))
		lua            = newPipeline("Lua to a file", serverLog, noFewerEntries, b.baseline("lua.conf", stockFile))
		leanToFile     = newPipeline("lean to a file", auditLog, anyOutput, b.baseline("raw.conf", ourFile(lean...)))
		grep           = newPipeline("JSON parser and grep", auditLog, everySlowEntry, b.baseline("audit-grep.conf", stockFile))
		report         = newPipeline("report", auditLog, anyOutput, command(host.Command, "report"))
		jq             = newPipeline("jq", auditLog, everySlowEntry, command("jq", "-c", selectSlow))
	)
	leanBytes := func(name string, log *logSpec) figure {
		parse := command(host.Command, append([]string{"parse"}, asFlags(lean)...)...)
		return figure{name, newPipeline("parse, lean", log, anyOutput, parse), newPipeline("cat", log, everyLine, command("cat")), percentOfBytes}
	}
	return []figure{
		{"A server's log to Loki, over Fluent Bit's loki output unparsed", serverToLoki, serverStock, cpuRatio},
		{"An audit log to Loki, over the same", auditToLoki, auditStock, cpuRatio},
		{"A server's log to a file, over unparsed", toFile, unparsedToFile, cpuRatio},
		{"Lua over ours, to a file", lua, toFile, cpuRatio},
		{"Audit, lean, over the stock JSON parser and grep", leanToFile, grep, cpuRatio},
		leanBytes("Bytes stored for a healthy hour, lean in percent of raw", healthyHour),
		leanBytes("Bytes stored for a recorded control plane, lean in percent of raw", recording),
		{"report on an audit log, over jq selecting its slow records", report, jq, cpuRatio},
		{"A server's log to Loki with diagnose off, over unparsed", serverNoEngine, serverStock, cpuRatio},
		{"An audit log to Loki with diagnose off, over unparsed", auditNoEngine, auditStock, cpuRatio},
		{"A server's log to a file with diagnose off, over unparsed", fileNoEngine, unparsedToFile, cpuRatio},
		{"Lua over ours with diagnose off", lua, fileNoEngine, cpuRatio},
		{"Audit, lean with diagnose off, over the stock JSON parser and grep", leanNoEngine, grep, cpuRatio},
		{"Tailing a server's log into no output, over unparsed to Loki", serverTailed, serverStock, cpuRatio},
		{"The engine's CPU on a server's log, diagnose on over off", serverToLoki, serverNoEngine, cpuRatio},
		{"The engine's CPU on an audit log, diagnose on over off", auditToLoki, auditNoEngine, cpuRatio},
		{"The engine's MiB on a server's log, diagnose on less off", serverToLoki, serverNoEngine, addedMiB},
		{"The engine's MiB on an audit log, diagnose on less off", auditToLoki, auditNoEngine, addedMiB},
	}
}

func pipelinesOf(figures []figure) (pipelines []*pipeline) {
	for _, f := range figures {
		for _, p := range []*pipeline{f.this, f.over} {
			if !slices.Contains(pipelines, p) {
				pipelines = append(pipelines, p)
			}
		}
	}
	return pipelines
}

func printFigures(figures []figure) {
	fmt.Println("| Measure | Median | Least | Most |\n|---|---|---|---|")
	for _, f := range figures {
		var values []float64
		for round, this := range f.this.results {
			values = append(values, f.compare(this, f.over.results[round]))
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2f |\n", f.name, median(values), slices.Min(values), slices.Max(values))
	}
}

func printPipelines(pipelines []*pipeline) {
	fmt.Println("\n| Pipeline | CPU seconds, median | Peak MiB, median |\n|---|---|---|")
	for _, p := range pipelines {
		var seconds, peaks []float64
		for _, r := range p.results {
			seconds = append(seconds, r.cpuSeconds)
			peaks = append(peaks, r.peakMiB)
		}
		fmt.Printf("| %s | %.2f | %.0f |\n", p.name, median(seconds), median(peaks))
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
