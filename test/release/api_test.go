package release

import (
	"go/ast"
	"go/importer"
	goparser "go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

func TestParserKeepsItsAPI(t *testing.T) {
	const path = "github.com/klogtrace/klogtrace/parser"
	files := token.NewFileSet()
	compiled := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(process.Output(t, exec.Command("go", "list", "-export", "-f", "{{.Export}}", path))))
	})
	today, err := compiled.Import(path)
	testlog.Must(t, err)

	declarations, err := goparser.ParseFile(files, "testdata/parser-api.go.txt", nil, 0)
	testlog.Must(t, err)
	checker := types.Config{Importer: compiled, IgnoreFuncBodies: true}
	released, err := checker.Check(path, files, []*ast.File{declarations}, nil)
	testlog.Must(t, err)

	for _, change := range apidiff.Changes(released, today).Changes {
		// A message reads "(*Entry).Open: removed".
		name, _, _ := strings.Cut(strings.NewReplacer("(*", "", ")", "").Replace(change.Message), ":")
		if !change.Compatible && !isAnnouncedAsRemoved(name) {
			t.Errorf("%s, and CHANGELOG.md does not say so", change.Message)
		}
	}
}
