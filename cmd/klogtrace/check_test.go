package main

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestCheck(t *testing.T) {
	good := testlog.Root("conf", "fluent-bit.yaml")
	bad := testlog.WriteFile(t, "bad.conf", "[OUTPUT]\n Name klogtrace\n Match *\n st\x1bate_dir /x\n")

	passed := run("check", good)
	testlog.Expect(t, "a sound config", passed, result{0, good + ": no faults, no warnings\n", ""})

	failed := run("check", bad, "--send", good)
	testlog.Expect(t, "exit code", failed.code, exitFailure)
	testlog.ExpectContains(t, failed.stdout, bad+":4: fault: ", "did you mean state_dir?", "\n    Retry_Limit no_limits\n", bad+": 3 faults, 1 warning\n", good+": no faults")
	if strings.Contains(failed.stdout, "\x1b") {
		t.Errorf("an escape reaches the terminal in %q", failed.stdout)
	}

	testlog.Expect(t, "exit code for a missing file", run("check", bad+".none").code, exitFailure)
	run("check").expect(t, exitUsage, "name the file that Fluent Bit is started with")
}
