package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var (
	localLink   = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names by which GitHub links to the headings of a page.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEveryPageIsListedAndEveryLinkLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob(testlog.Root("docs", "*.md"))
	testlog.Must(t, err)
	for _, page := range pages {
		testlog.ExpectContains(t, testlog.ReadRoot("README.md"), "](docs/"+filepath.Base(page)+") |")
	}
	for _, page := range append(pages, testlog.Root("README.md")) {
		for _, link := range localLink.FindAllStringSubmatch(testlog.ReadFile(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			content, err := os.ReadFile(target)
			if err != nil || anchor != "" && !slices.Contains(anchors(string(content)), anchor) {
				t.Errorf("%s has a link that leads nowhere: %s", filepath.Base(page), link[0])
			}
		}
	}
}
