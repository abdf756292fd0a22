// Package page writes a report as one HTML page that needs nothing else.
package page

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"strings"

	"github.com/klogtrace/klogtrace/internal/report"
)

//go:embed *.js page.css page.html
var files embed.FS

// scripts become one script, in this order. A file may use the constants of those before it as it loads.
var scripts = []string{
	"format", "dom", "data", "selection", "search", "view", "sums", "table", "tables",
	"lanes", "paint", "timeline", "overview", "waterfall", "request", "list", "incidents", "bar", "main",
}

// Write writes the page of a report that was made with [report.Options.ForPage].
func Write(w io.Writer, r *report.Report, title string) error {
	markup, err := template.ParseFS(files, "page.html")
	if err != nil {
		return err
	}
	style, err := files.ReadFile("page.css")
	if err != nil {
		return err
	}
	script, err := joinScripts()
	if err != nil {
		return err
	}
	d, out := dataOf(r), bufio.NewWriter(w)
	err = markup.Execute(out, map[string]any{
		"Title": title, "Words": wordsOf(r, d), "Style": template.CSS(style), "StyleHash": policyHash(string(style)), "ScriptHash": policyHash(script),
	})
	if err != nil {
		return err
	}
	d.forgetIndexes()
	// The template would hold several copies of the data. The encoder escapes "<" too, so no text can end the element.
	_, _ = out.WriteString(`<script id="data" type="application/json">`) // Flush returns the error
	if err := json.NewEncoder(out).Encode(d); err != nil {
		return err
	}
	_, _ = out.WriteString("</script>\n<script>" + script + "</script>\n</body>\n</html>\n")
	return out.Flush()
}

func joinScripts() (string, error) {
	var script strings.Builder
	script.WriteString("\"use strict\";\n")
	for _, name := range scripts {
		source, err := files.ReadFile(name + ".js")
		if err != nil {
			return "", err
		}
		script.Write(source)
	}
	return script.String(), nil
}

// policyHash is how the page's Content-Security-Policy names the one script and the one style that may apply.
func policyHash(source string) string {
	hash := sha256.Sum256([]byte(source))
	return base64.StdEncoding.EncodeToString(hash[:])
}
