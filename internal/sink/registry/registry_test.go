package registry

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestEverySinkIsAnOptionAndDocumented(t *testing.T) {
	names := slices.Sorted(maps.Keys(constructors))
	testlog.Expect(t, "values of the option sink", fmt.Sprint(slices.Sorted(slices.Values(config.Sinks))), fmt.Sprint(names))
	for _, name := range names {
		testlog.ExpectContains(t, testlog.ReadRoot("docs/sinks.md"), "`"+name+"`")
	}
}
