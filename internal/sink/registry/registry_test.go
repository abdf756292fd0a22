package registry

import (
	"path/filepath"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
)

func TestEveryValueOfTheOptionOpensASink(t *testing.T) {
	for _, name := range config.Sinks {
		url := "http://127.0.0.1:1"
		if name == "forward" {
			url = "tcp://127.0.0.1:1"
		}
		sinktest.Open(t, New, "sink", name, "url", url, "path", filepath.Join(t.TempDir(), "events"))
	}
}
