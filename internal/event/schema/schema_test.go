package schema

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var update = flag.Bool("update", false, "write mappings.json anew")

// Users give this file to their store when they upgrade an index.
func TestFileOfMappingsIsCurrent(t *testing.T) {
	const file = "mappings.json"
	var want bytes.Buffer
	testlog.Must(t, json.Indent(&want, []byte(Mappings+"\n"), "", " "))
	if *update {
		testlog.Must(t, os.WriteFile(file, want.Bytes(), 0o644))
	}
	testlog.Expect(t, file+", which make docs writes", testlog.ReadFile(t, file), want.String())
}
