// Command bench measures the plugin and the command beside stock pipelines, and
// prints the figures of docs/performance.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/klogtrace/klogtrace/test/fluentbit"
)

var (
	megabytes = flag.Int("mb", 50, "size of each generated log")
	rounds    = flag.Int("rounds", 3, "runs of each pipeline")
	rate      = flag.Float64("rate", 5, "megabytes a second at which a log grows; lower it if the engine cannot keep up")
	only      = flag.String("only", "", "measure only the figures whose names match")
	keep      = flag.String("dir", "", "keep the generated logs in this directory, and use those that it has")
)

// A bench is what all runs share.
type bench struct {
	dir       string
	fluentBit fluentbit.Binary
	target    *discarder
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	selected, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if fluentbit.All() == nil {
		return errors.New(fluentbit.Missing)
	}
	b := &bench{dir: *keep, fluentBit: fluentbit.All()[0], target: startDiscarder()}
	defer b.target.Close()
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "klogtrace-bench"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(b.dir) }()
	}
	// The kernel names an open file by its real path.
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if b.dir, err = filepath.EvalSymlinks(b.dir); err != nil {
		return err
	}
	figures := slices.DeleteFunc(b.figures(), func(f figure) bool { return !selected.MatchString(f.name) })
	pipelines := pipelinesOf(figures)
	if err := b.measureAll(pipelines); err != nil {
		return err
	}
	fmt.Printf("Fluent Bit %s, %d MB at %g MB a second, %d rounds\n\n", b.fluentBit.Version(), *megabytes, *rate, *rounds)
	printFigures(figures)
	printPipelines(pipelines)
	if selected.MatchString("sustained") {
		return b.printSustained()
	}
	return nil
}

// measureAll runs every pipeline once in each round, so that all meet the same load.
// A run pays for some of the disk work of the one before, so none keeps its place.
func (b *bench) measureAll(pipelines []*pipeline) error {
	order := rand.New(rand.NewPCG(1, 1))
	for round := range *rounds {
		for _, i := range order.Perm(len(pipelines)) {
			p := pipelines[i]
			result, err := b.measure(p)
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d: %s: %.2f s of CPU, %.0f MiB\n", round+1, p.name, result.cpuSeconds, result.peakMiB)
			p.results = append(p.results, result)
		}
	}
	return nil
}
