package report

import (
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// FuzzReport takes any text through the parser and the diagnosis to every form of the report.
func FuzzReport(f *testing.F) {
	f.Add(testlog.ReadRoot("internal/report/testdata/client-error-in-audit.log"))
	for _, name := range testlog.Names("cases/*.log") {
		if log := testlog.Read(name); len(log) < 8<<10 {
			f.Add(log)
		}
	}
	f.Fuzz(func(t *testing.T, log string) { writeEveryForm(t, reportOn(t, log)) })
}

func writeEveryForm(t *testing.T, r *Report) {
	t.Helper()
	testlog.Must(t, errors.Join(r.WriteText(io.Discard), r.WriteMarkdown(io.Discard), r.WriteHTML(io.Discard, ""), json.NewEncoder(io.Discard).Encode(r)))
}
