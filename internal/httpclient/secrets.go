package httpclient

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
)

// secrets are the texts that must never be quoted, longest first.
type secrets []string

// with returns more secrets, each in every spelling in which a server may echo it.
func (s secrets) with(more ...string) secrets {
	all := slices.Clone(s)
	for _, secret := range more {
		if secret != "" {
			all = append(all, secret, url.QueryEscape(secret), url.PathEscape(secret), strings.ReplaceAll(secret, "/", `\/`))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, config.Secret(secret).String())
	}
	return text
}

// totalBytes is how far to read past the end of a quote, so that a secret is not cut before it is found.
func (s secrets) totalBytes() int {
	const margin = 8 << 10
	return margin + len(strings.Join(s, ""))
}

// possibleSecrets returns the parts of the url and header options that could be a token.
func possibleSecrets(cfg *config.Target) (found []string) {
	escaped := config.SecretsOfPath(cfg.URL)
	for parameter := range strings.SplitSeq(cfg.URL.RawQuery, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		escaped = append(escaped, cmp.Or(value, name))
	}
	for _, text := range escaped {
		// A server may or may not read a plus as a space. A bad escape gives "".
		withPlus, _ := url.PathUnescape(text)
		withSpace, _ := url.QueryUnescape(text)
		found = append(found, text, withPlus, withSpace)
	}
	for _, values := range cfg.Header {
		for _, value := range values {
			found = append(found, value[strings.LastIndexByte(value, ' ')+1:]) // without a scheme such as Bearer
		}
	}
	// Hiding a value like "1" would only garble the message.
	const shortestSecret = 6
	return slices.DeleteFunc(found, func(text string) bool { return len(text) < shortestSecret })
}
