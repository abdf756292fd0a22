package notify

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestEachReceiverHasItsOwnCredentials(t *testing.T) {
	for want, options := range map[string][]string{
		"":                   {"notify_url", "URL", "bearer_token", "the-sinks", "alertmanager_bearer_token", "the-others"},
		"Bearer mine":        {"notify_url", "URL", "notify_bearer_token", "mine"},
		"Bearer from-a-file": {"alertmanager_url", "URL", "alertmanager_bearer_token_file", testlog.WriteFile(t, "token", "from-a-file\n")},
		"Basic bWU6cGFzcw==": {"alertmanager_url", "URL", "alertmanager_http_user", "me", "alertmanager_http_passwd", "pass"},
		"Key k":              {"notify_url", "URL", "notify_header", "Authorization Key k"},
	} {
		r := newRig(t, options...)
		r.Update(incidents{incident()}, nil)
		r.take()
		testlog.Expect(t, fmt.Sprint(options), r.headers.Get("Authorization"), want)
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	authority := testlog.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	trials := Try(t.Context(), load(t, "alertmanager_url", server.URL, "alertmanager_ca_file", authority, "notify_url", server.URL), 0)
	testlog.Must(t, trials[0].Err)
	testlog.ExpectContains(t, fmt.Sprint(trials[1].Err), "set notify_ca_file", "in notify_url")
}

func TestBadSettingsNameTheirOptions(t *testing.T) {
	for option, want := range map[string]string{
		"notify_http_passwd":       "option notify_http_user: is needed beside notify_http_passwd",
		"notify_key_file":          "option notify_cert_file: goes with notify_key_file",
		"notify_ca_file":           "option notify_ca_file: use a readable PEM file",
		"notify_bearer_token_file": "option notify_bearer_token_file: use a readable file",
	} {
		testlog.ExpectContains(t, fmt.Sprint(Check(load(t, "notify_url", "https://127.0.0.1:1", option, "/no/such/file"))), want)
	}
}

func TestTheURLIsASecret(t *testing.T) {
	const path = "/T0/hunter2hunter2?key=open-sesame"
	r := newRig(t, "notify_url", "URL"+path)
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, "no "+request.URL.RequestURI(), http.StatusNotFound)
	})
	r.Update(incidents{incident()}, nil)
	r.awaitLog(r.url + " answered 404")
	refused := Try(t.Context(), load(t, "notify_url", "http://"+testlog.FreeAddress(t)+path), 0)
	testlog.ExpectContains(t, fmt.Sprint(refused), "connection refused", "the port in notify_url")
	shown := r.logged() + fmt.Sprint(refused) + testlog.ReadFile(t, filepath.Join(r.env.StateDir, stateFile))
	for _, secret := range []string{r.url + "/", "hunter2", "sesame"} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q is in:\n%s", secret, shown)
		}
	}
}
