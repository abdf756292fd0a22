package main

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// printSustained sends a backlog of audit records with conf/loki.conf to a real Loki, and prints how fast that takes them.
func (b *bench) printSustained() error {
	if loki.Binary() == "" {
		fmt.Printf("\nThe sustained rate is not measured (%s).\n", loki.Missing)
		return nil
	}
	log, err := b.log(auditLog)
	if err != nil {
		return err
	}
	fmt.Println("\n| Into a real Loki | Events a second | MB a second |\n|---|---|---|")
	// The log is dated in the past.
	takesOldEntries := "-validation.reject-old-samples=false"
	return errors.Join(
		asBenchmark(func(t testing.TB) {
			b.printRate(t, "Default rates", log, loki.Start(t, takesOldEntries))
		}),
		asBenchmark(func(t testing.TB) {
			store := loki.Start(t, takesOldEntries, "-distributor.ingestion-rate-limit-mb=32", "-distributor.ingestion-burst-size-mb=48")
			b.printRate(t, "A tenant's rate of 32 MB, and total_rate 30M", log, store, "total_rate", "30M")
		}))
}

// printRate times the part of a log between its first fifth, in which a burst is allowed, and its last record.
func (b *bench) printRate(t testing.TB, name string, log *generated, store *loki.Server, options ...string) {
	dir := t.TempDir()
	cmd, err := b.shipped(lokiConfig(options), store.URL).prepare(log.path, dir)
	testlog.Must(t, err)
	cmd.Dir = dir
	process.Start(t, cmd)
	await := func(records int) (at time.Time, lines, bytes float64) {
		for deadline := time.Now().Add(5 * time.Minute); lines < float64(records); time.Sleep(100 * time.Millisecond) {
			if at = time.Now(); at.After(deadline) {
				t.Fatalf("Loki has %.0f of %d records", lines, records)
			}
			lines = store.Metric("loki_distributor_lines_received_total")
		}
		return at, lines, store.Metric("loki_distributor_bytes_received_total")
	}
	start, linesBefore, bytesBefore := await(log.Entries / 5)
	end, lines, bytes := await(log.Entries)
	if discarded := store.Discarded(); discarded > 0 {
		t.Fatalf("Loki has discarded %d entries", discarded)
	}
	seconds := end.Sub(start).Seconds()
	fmt.Printf("| %s | %.0f | %.1f |\n", name, (lines-linesBefore)/seconds, (bytes-bytesBefore)/seconds/1e6)
}

// asBenchmark gives a function the cleanup that the helpers for tests need. It runs once, as it takes over a second.
func asBenchmark(run func(testing.TB)) error {
	testing.Init()
	if testing.Benchmark(func(b *testing.B) { run(loudTB{b}) }).N == 0 {
		return errors.New("the run into a real Loki failed")
	}
	return nil
}

// A loudTB prints why it fails, which testing.Benchmark keeps to itself.
type loudTB struct{ testing.TB }

func (t loudTB) Fatal(args ...any) { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t loudTB) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	t.FailNow()
}
