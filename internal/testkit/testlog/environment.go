package testlog

import "os"

// Every test imports this package, and the programs that it starts inherit these variables.
// A test that wants a default state directory names a root of its own.
func init() {
	_ = os.Setenv("KLOGTRACE_STATE_ROOT", os.DevNull) // not the machine's own /var/lib/klogtrace
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}
