package main

import (
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestTheShellCompletesCausesAndKinds(t *testing.T) {
	for _, c := range []struct{ command, flag, typed, want string }{
		{"report", "--fail-on", "etcd_spa", "etcd_space\n"},
		{"parse", "--kinds", "audit,trac", "audit,trace\n"},
		{"send", "--sink", "lo", "loki\n"},
	} {
		const noFileNames = ":4\n"
		testlog.Expect(t, c.flag, run("__complete", c.command, c.flag, c.typed).stdout, c.want+noFileNames)
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		testlog.ExpectContains(t, run("completion", shell).stdout, shell, "__complete")
	}
}

func TestMistakesAreNamedAsFlags(t *testing.T) {
	run("send", "--sink", "loki", "--http-passwd", "p").expect(t, exitUsage, "--http-user: is needed beside --http-passwd")
	run("parse", "--min-level", "keep_raw").expect(t, exitUsage, `--min-level: bad value "keep_raw"`)
}
