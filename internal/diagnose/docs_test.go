package diagnose_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var update = flag.Bool("update", false, "write the table of causes in docs/diagnosis.md")

func TestTableOfCausesIsCurrent(t *testing.T) {
	const page, head = "docs/diagnosis.md", "| `cause` | Shown by |\n|---|---|\n"
	var rows strings.Builder
	for _, c := range cause.All() {
		fmt.Fprintf(&rows, "| `%s` | %s |\n", c.Name, c.Evidence)
	}
	before, rest, _ := strings.Cut(testlog.ReadRoot(page), head)
	table, after, _ := strings.Cut(rest, "\n\n")
	if *update {
		testlog.Must(t, os.WriteFile(testlog.Root(page), []byte(before+head+rows.String()+"\n"+after), 0o644))
		return
	}
	testlog.Expect(t, "the table of causes, which `make docs` writes", table+"\n", rows.String())
}
