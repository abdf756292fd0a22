package registry

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestCredentialsAreSentAndNeverQuoted(t *testing.T) {
	const secret = "s3cr3t-value"
	var sent atomic.Value
	url := sinktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		sent.Store(r.Header.Get("Authorization") + r.Header.Get("X-Key") + r.URL.Query().Get("key"))
		http.Error(w, fmt.Sprint("refused ", sent.Load(), password), http.StatusUnauthorized)
	})
	const basic = "Basic dTpzM2NyM3QtdmFsdWU="
	for _, c := range []struct {
		want    string
		options []string
	}{
		{basic, []string{"http_user", "u", "http_passwd", secret}},
		{basic, []string{"url", strings.Replace(url, "//", "//u:"+secret+"@", 1)}},
		{"Bearer " + secret, []string{"bearer_token", secret}},
		{"Bearer " + secret, []string{"bearer_token_file", testlog.WriteFile(t, "token", secret+"\r\n")}},
		{"ApiKey " + secret, []string{"http_api_key", secret}},
		{secret, []string{"header", "X-Other a, X-Key " + secret}},
		{secret, []string{"url", url + "?key=" + secret}},
	} {
		trouble := sinktest.Open(t, New, append([]string{"sink", "elasticsearch", "url", url}, c.options...)...).Try(sinktest.Parse(sinktest.Head + "x"))
		testlog.Expect(t, "sent", sent.Load(), any(c.want))
		if testlog.ExpectContains(t, trouble, "401", "refused", "***"); strings.Contains(trouble, secret) || strings.Contains(trouble, basic) {
			t.Errorf("a secret is in %q", trouble)
		}
	}
	trouble := sinktest.Open(t, New, "sink", "loki", "url", "http://u:"+secret+"@"+testlog.FreeAddress(t)+"?key="+secret).Try(sinktest.Parse(sinktest.Head + "x"))
	testlog.ExpectContains(t, trouble, "connection refused")
	testlog.ExpectLacks(t, trouble, secret)
}

func TestTokenFileRotates(t *testing.T) {
	file := testlog.WriteFile(t, "token", "old")
	s := sinktest.Open(t, New, "sink", "loki", "bearer_token_file", file, "url", sinktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[bool]int{true: 204, false: 401}[r.Header.Get("Authorization") == "Bearer new"])
	}))
	items := sinktest.Parse(sinktest.Head + "x")
	testlog.ExpectContains(t, s.Try(items), "401")
	testlog.Must(t, os.WriteFile(file, []byte("new"), 0o600))
	testlog.Expect(t, "after rotation", s.Try(items)+items.Outcomes(), "A")
}

func TestRedirects(t *testing.T) {
	elsewhere := sinktest.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for _, c := range []struct {
		status         int
		location, want string
	}{{307, "/moved", "A"}, {302, "/moved", "P"}, {307, elsewhere, "P"}} {
		items := sinktest.Parse(sinktest.Head + "x")
		sinktest.Open(t, New, "sink", "loki", "bearer_token", "t", "url", sinktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, c.location, c.status)
			}
		})).Try(items)
		testlog.Expect(t, fmt.Sprint(c), items.Outcomes(), c.want)
	}
}

func TestRetryAfterHoldsBackRequests(t *testing.T) {
	for _, value := range []string{"120", time.Now().Add(2 * time.Minute).UTC().Format(http.TimeFormat)} {
		var requests atomic.Int32
		s := sinktest.Open(t, New, "sink", "loki", "url", sinktest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", value)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		testlog.ExpectContains(t, s.Try(sinktest.Parse(sinktest.Head+"x"))+s.Try(sinktest.Parse(sinktest.Head+"x")), "429", "Retry-After")
		testlog.Expect(t, "requests", requests.Load(), 1)
	}
}

func TestHangingTargetMeetsTheDeadline(t *testing.T) {
	url := sinktest.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	testlog.ExpectContains(t, sinktest.Open(t, New, "sink", "loki", "url", url, "timeout", "50ms").Try(sinktest.Parse(sinktest.Head+"x")), "raise timeout")
}

func TestMutualTLS(t *testing.T) {
	ours, theirs := testlog.NewCertificate(t), testlog.NewCertificate(t)
	server := httptest.NewUnstartedServer(sinktest.Answer(http.StatusNoContent, ""))
	server.TLS, server.Config.ErrorLog = theirs.Server(), log.New(io.Discard, "", 0)
	server.TLS.ClientAuth, server.TLS.ClientCAs = tls.RequireAndVerifyClientCert, ours.Pool
	server.StartTLS()
	defer server.Close()
	send := func(options ...string) (string, string) {
		items := sinktest.Parse(sinktest.Head + "x")
		return sinktest.Open(t, New, append(options, "sink", "loki", "url", server.URL)...).Try(items), items.Outcomes()
	}
	trouble, _ := send()
	testlog.ExpectContains(t, trouble, "set ca_file")
	_, outcome := send("ca_file", theirs.CertFile)
	testlog.Expect(t, "without a certificate", outcome, "P")
	for _, trust := range [][]string{{"ca_file", theirs.CertFile}, {"insecure_skip_verify", "on"}} {
		trouble, outcome := send(append(trust, "cert_file", ours.CertFile, "key_file", ours.KeyFile)...)
		testlog.Expect(t, trust[0], trouble+outcome, "A")
	}
	items := sinktest.Parse(sinktest.Head + "x")
	trouble = sinktest.Open(t, New, "sink", "loki", "url", strings.Replace(server.URL, "https", "http", 1)).Try(items)
	testlog.Expect(t, "plain HTTP to a TLS port is no refusal: "+trouble, items.Outcomes(), "P")
}

func TestSinksRefuseToStart(t *testing.T) {
	junk := testlog.WriteFile(t, "junk", "")
	for options, want := range map[string]string{
		"sink loki":                                                 "option url: is needed, such as http://loki:3100",
		"sink otlp url tcp://127.0.0.1":                             "option url: needs the scheme http or https",
		"sink forward url http://127.0.0.1":                         "option url: needs the scheme tcp or tls",
		"sink loki url http://127.0.0.1:0":                          "use a port from 1",
		"sink file":                                                 "option path",
		"sink file path " + t.TempDir():                             "option path",
		"sink loki url https://127.0.0.1 ca_file " + junk:           "option ca_file",
		"sink loki url https://127.0.0.1 bearer_token_file " + junk: "option bearer_token_file",
		"sink loki url https://127.0.0.1 cert_file " + junk + " key_file " + junk: "option cert_file",
	} {
		cfg, err := config.Load(testlog.Lookup(strings.Fields(options)...))
		if err == nil {
			_, err = New(&cfg.Delivery, slog.New(slog.DiscardHandler))
		}
		testlog.ExpectContains(t, fmt.Sprint(err), want)
	}
}
