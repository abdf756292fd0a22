// Package release holds the built plugin and command to what the releases
// promised. Everything in testdata is a release's own output. A difference is
// allowed only if changes_test.go lists it, and a name may go only if
// CHANGELOG.md gives it.
package release
