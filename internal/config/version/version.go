// Package version says which release this is.
package version

import "runtime/debug"

// Version is set by the linker. After `go install` it is the module's version.
var Version = "dev"

func init() {
	if build, ok := debug.ReadBuildInfo(); ok && Version == "dev" && build.Main.Sum != "" {
		Version = build.Main.Version
	}
}
