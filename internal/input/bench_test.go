package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type counter struct{ events int }

func (c *counter) Consume(*event.Event) { c.events++ }
func (c *counter) Sync(bool) error      { return nil }

// BenchmarkRead reads 64 MiB. Run it with -cpu 1,2 to see what a second core gives.
func BenchmarkRead(b *testing.B) {
	for _, name := range []string{"audit", "apiserver"} {
		b.Run(name, func(b *testing.B) {
			log := incidentLog(name)
			log = strings.Repeat(log, 64<<20/len(log))
			path := filepath.Join(b.TempDir(), name+".log")
			testlog.Must(b, os.WriteFile(path, []byte(log), 0o600))
			cfg := load(b)
			b.SetBytes(int64(len(log)))
			b.ResetTimer()
			for range b.N { // b.Loop would run the first -cpu with the wrong number of cores
				_, err := Read(b.Context(), &cfg.Pipeline, Request{Files: []string{path}, Say: func(message string) { b.Error(message) }}, new(counter))
				testlog.Must(b, err)
			}
		})
	}
}
