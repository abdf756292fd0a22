package httpclient

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func open(t *testing.T, handler http.HandlerFunc, afterHost string, options ...string) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	cfg, err := config.Load(testlog.Lookup(append(options, "url", server.URL+afterHost)...))
	testlog.Must(t, err)
	c, err := NewClient(&cfg.Target, "http://example")
	testlog.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestATokenInTheURLIsNeverQuoted(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		value := r.URL.Query().Get("token")
		unescaped, _ := url.PathUnescape(r.RequestURI)
		http.Error(w, fmt.Sprintf("%q", []string{r.RequestURI, r.URL.Path, unescaped, value, url.QueryEscape(value), url.PathEscape(value)}), http.StatusForbidden)
	}
	badRedirect := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "http://[bad"+r.RequestURI)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
	for _, afterHost := range []string{
		"/hush-hush/loki/api/v1/push", "/hush%2Bhush/v1", "/hush%2Fhush", "?token=hush%2Bhush", "?token=hush+hush", "?a=1&token=hush%2fhush%3D", "?hush-hush", "?token=hush%zzhush",
	} {
		c := open(t, echo, afterHost)
		r, err := c.Do(t.Context(), Request{URL: c.URL()})
		testlog.Must(t, err)
		c = open(t, badRedirect, afterHost)
		_, err = c.Do(t.Context(), Request{URL: c.URL()})
		for _, text := range []string{r.Err().Error(), fmt.Sprint(err)} {
			if !strings.Contains(text, "***") || strings.Contains(text, "hush") {
				t.Errorf("the secret is not hidden in %q", text)
			}
		}
	}
}

func TestASecretAtTheEndOfAQuoteIsHiddenWhole(t *testing.T) {
	token := strings.Repeat("hush", 500)
	c := open(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, strings.Repeat("x", maxQuotedBytes-20)+token, http.StatusUnauthorized)
	}, "", "bearer_token", token)
	r, err := c.Do(t.Context(), Request{URL: c.URL()})
	testlog.Must(t, err)
	testlog.ExpectContains(t, r.String(), `xx***"`)
}

func TestRequestsCarryTheTenantAndRepliesAreBounded(t *testing.T) {
	c := open(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("X-Scope-OrgID")) }, "", "tenant_id", "team")
	r, err := c.Do(t.Context(), Request{URL: c.URL(), MaxReply: 4})
	testlog.Must(t, err)
	testlog.Expect(t, "tenant", r.Body, "team")
	_, err = c.Do(t.Context(), Request{URL: c.URL(), MaxReply: 3})
	testlog.ExpectContains(t, fmt.Sprint(err), "longer than 3 bytes")
}

func TestABodyIsNotReadAfterAnEarlyReply(t *testing.T) {
	reused, received := make(chan struct{}), make(chan []byte, 1)
	c := open(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		<-reused
		sent, _ := io.ReadAll(stream)
		received <- sent
	}, "")
	body := bytes.Repeat([]byte("a"), 32<<20) // more than the sockets hold
	_, err := c.Do(t.Context(), Request{Method: http.MethodPost, URL: c.URL(), Body: body})
	clear(body)
	close(reused)
	testlog.Must(t, err)
	c.Close()
	testlog.Expect(t, "bytes of the buffer's next use", bytes.Count(<-received, []byte{0}), 0)
}
