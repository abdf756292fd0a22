package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

// sound has nothing to find. Each case changes it.
const sound = `[SERVICE]
 storage.path /chunks
 Hot_Reload On
[INPUT]
 Name tail
 Path /var/log/containers/*.log
 Tag kube.*
 DB /state/db
 Read_From_Head On
 Refresh_Interval 5
 Buffer_Max_Size 8M
 Skip_Long_Lines On
 storage.type filesystem
[OUTPUT]
 Name klogtrace
 Match *_kube-apiserver-*
 Retry_Limit no_limits
 state_dir /state/klogtrace
 sink loki
 url http://127.0.0.1:1
`

// changed takes pairs of old and new text. An empty old text adds to the end.
func changed(t *testing.T, changes ...string) string {
	text := sound
	for i := 0; i < len(changes); i += 2 {
		if changes[i] == "" {
			text += changes[i+1] + "\n"
			continue
		}
		testlog.ExpectContains(t, text, changes[i])
		text = strings.Replace(text, changes[i], changes[i+1], 1)
	}
	return text
}

func noVariables(string) (string, bool) { return "", false }

func findings(t *testing.T, text string, send bool) (lines []string) {
	file := testlog.WriteFile(t, "a.conf", text)
	for _, finding := range Config(file, Options{Environment: noVariables, Send: send}) {
		lines = append(lines, strings.ReplaceAll(finding.String(), file, ""))
	}
	return lines
}

type edit = []string

// expectFindings wants one finding for each part, in this order, and no other.
func expectFindings(t *testing.T, got []string, parts ...string) {
	t.Helper()
	if len(got) != len(parts) {
		t.Errorf("got\n%s\nbut want %q", strings.Join(got, "\n"), parts)
		return
	}
	for i, part := range parts {
		testlog.ExpectContains(t, got[i], part)
	}
}

func expect(t *testing.T, changes edit, parts ...string) {
	t.Helper()
	expectFindings(t, findings(t, changed(t, changes...), false), parts...)
}

func TestKeys(t *testing.T) {
	expect(t, nil)
	expect(t, edit{"", " Alias a\n Log_Level debug\n TENANT_ID a"})
	expect(t, edit{"", " tennant_id a"}, ":21: fault: there is no key tennant_id; did you mean tenant_id?")
	expect(t, edit{"", " http_password a"}, "did you mean http_passwd?")
	expect(t, edit{"", " worker 1"}, "did you mean workers?")
	expect(t, edit{"", " line_format json"}, "fault: there is no key line_format; see docs/options.md")
	expect(t, edit{" sink loki\n url http://127.0.0.1:1", " Host loki\n Port 3100"}, ":19: fault: host has no effect on this output; use url", ":20: fault: port")
	expect(t, edit{"", " tls.verify off\n tls.debug 1\n net.keepalive on"}, "use insecure_skip_verify", "fault: Fluent Bit keeps tls.debug", "warning: net.keepalive")
	expect(t, edit{"", " header A b\n header C d"}, ":22: fault: the plugin is given only the first value of header")
	expect(t, edit{"/state/klogtrace", `"/state/klogtrace"`}, "warning: the quotes are part")
	expect(t, edit{"/state/klogtrace", "/state/klogtrace # here"}, "warning: the # and what follows")
	expect(t, edit{"Name klogtrace", "Name klog_trace"}, ":15: fault: there is no output klog_trace; did you mean klogtrace?")
	expect(t, edit{"Name klogtrace", "Name loki"}, "fault: no output has the name klogtrace")
	expect(t, edit{"[OUTPUT]", "[OUTPUT"}, ":14: fault: the name of the section")
}

func TestOptions(t *testing.T) {
	expect(t, edit{"http://127.0.0.1:1", "loki:3100", "", " timeout 5\n kinds trace,none"}, ":20: fault: option url: use a URL", ":21: fault: option timeout", ":22: fault: option kinds")
	expect(t, edit{"http://", "tcp://"}, ":20: fault: option url: needs the scheme")
	expect(t, edit{" url http://127.0.0.1:1\n", ""}, ":14: fault: option url: is needed")
	expect(t, edit{"sink loki", "sink lokki"}, ":19: fault: option sink")
	expect(t, edit{" sink loki\n", ""}, "warning: url means nothing to sink stdout")
	expect(t, edit{"", " min_level warning\n labels $kinds"}, ":21: warning: min_level warning drops every trace", ":22: warning: labels takes kinds")
	expect(t, edit{"", " http_passwd a"}, ":14: fault: option http_user: is needed")
	expect(t, edit{"", " ca_file /no/such/file"}, ":21: warning: option ca_file")
	expect(t, edit{" sink loki\n url http://127.0.0.1:1", " sink file"}, "fault: option path")
	expect(t, edit{"", "[OUTPUT]\n Name klogtrace\n Match *\n Retry_Limit off\n state_dir /state/klogtrace/"}, ":25: fault: :18 has the same state_dir")
}

func TestUnsetVariablesAreNoFault(t *testing.T) {
	changes := edit{"http://127.0.0.1:1", "${URL}", "/state/klogtrace", "${STATE}", "", " timeout ${SECONDS}s"}
	expect(t, changes, ":14: note: values are not checked where they use a variable that is not set here: SECONDS, STATE, URL")
	expectFindings(t, findings(t, changed(t, changes...), true), ":14: fault: nothing was sent")
}

func TestCheckWritesNoFile(t *testing.T) {
	dir := t.TempDir()
	text := changed(t, "/state/klogtrace", dir+"/state", " sink loki\n url http://127.0.0.1:1", " sink file\n path "+dir+"/events")
	expectFindings(t, findings(t, text, true), "note: sink file has no target to try")
	files, err := os.ReadDir(dir)
	testlog.Must(t, err)
	testlog.Expect(t, "files", len(files), 0)
}

func TestSettingsThatLoseLinesOrCrash(t *testing.T) {
	expect(t, edit{" Retry_Limit no_limits\n", ""}, ":14: fault: Fluent Bit deletes a chunk")
	expect(t, edit{"no_limits", "100"}, ":17: fault: Fluent Bit deletes a chunk")
	expect(t, edit{"no_limits", "False"})
	expect(t, edit{"", " storage.total_limit_size 1G"}, "fault: past storage.total_limit_size")
	expect(t, edit{"/state/klogtrace", "/chunks/klogtrace/"}, ":18: fault: Fluent Bit would take the files in state_dir for chunks")
	expect(t, edit{"/state/klogtrace", "/chunks"}, "such as /chunks/.klogtrace")
	expect(t, edit{"/state/klogtrace", "/chunks/.klogtrace"})
	expect(t, edit{"", " Workers 0"})
	expect(t, edit{"", " Workers 1"}, ":21: fault: Fluent Bit crashes")
	expect(t, edit{"Hot_Reload On", "Flush 1", "", " Workers 1"}, "warning: this output needs no worker")
	expect(t, edit{"Hot_Reload On", "Flush 1", "", " Workers 2"}, "fault: several workers")
	expect(t, edit{"Hot_Reload On", "Flush 1", "", " Workers 1\n queue_limit 0"})
	expect(t, edit{"", " queue_limit 0"}, "fault: without a queue or a worker")

	expect(t, edit{" storage.type filesystem\n", ""}, ":4: fault: lines wait in memory until they are flushed, and a kill loses them; set storage.type filesystem")
	expect(t, edit{"type filesystem", "type memrb"}, ":13: fault: lines wait in memory")
	const inherits = "Hot_Reload On\n storage.inherit on\n storage.type filesystem"
	expect(t, edit{" storage.type filesystem\n", "", "Hot_Reload On", inherits})
	expect(t, edit{"type filesystem", "type memory", "Hot_Reload On", inherits}, "fault: lines wait in memory")
	expect(t, edit{" storage.type filesystem\n", "", "Hot_Reload On", "storage.type filesystem"}, "fault: lines wait in memory")
	expect(t, edit{" Tag", " Threaded On\n Ignore_Older 1d\n Exit_On_Eof On\n Tag"}, "fault: a threaded", "fault: after a longer stop", "fault: Exit_On_Eof")
	expect(t, edit{"", "[INPUT]\n Name systemd\n Tag a_kube-apiserver-b\n Read_From_Tail On\n storage.type filesystem"}, ":21: fault: without DB")
	expect(t, edit{"", "[INPUT]\n Name forward\n storage.type filesystem\n storage.pause_on_chunks_overlimit On"}, "fault: when forward pauses")
	expect(t, edit{"", "[FILTER]\n Name throttle\n Match *\n[FILTER]\n Name multiline\n Match *"}, "fault: throttle", "fault: multiline")
	expect(t, edit{"", "[FILTER]\n Name throttle\n Match web\n[FILTER]\n Name multiline\n Match *\n buffer off"})
	expect(t, edit{" storage.path /chunks\n", ""}, "fault: storage.type filesystem has no directory")
	expect(t, edit{" Skip_Long_Lines On\n", ""}, "fault: at a line over Buffer_Max_Size, tail gives up")
	expect(t, edit{"Skip_Long_Lines", "Truncate_Long_Lines"})
	expect(t, edit{" Buffer_Max_Size 8M\n", ""}, "fault: lines over 32k are lost")
	expect(t, edit{"8M", "999KB"}, "fault: lines over 999KB are lost")
	expect(t, edit{" DB /state/db\n", ""}, "warning: without DB")
	expect(t, edit{" Read_From_Head On\n", ""}, "fault: a log that appears")
	expect(t, edit{" DB /state/db\n Read_From_Head On\n", ""}, "fault: without DB", "set Read_From_Head On")
	expect(t, edit{" Refresh_Interval 5\n", ""}, "fault: a new file can go unseen for 60 s")
	expect(t, edit{"kube.*", "kube", "*_kube-apiserver-*", "kube"}, "warning: all files of this input count as one log")
	expect(t, edit{"kube.*", "kube\n Path_Key path", "*_kube-apiserver-*", "kube"})
}

func TestTheDefaultStateDirHasToHoldAQueue(t *testing.T) {
	const stateDir = " state_dir /state/klogtrace\n"
	root := filepath.Join(t.TempDir(), "root")
	t.Setenv(statedir.RootVariable, root)
	expect(t, edit{stateDir, ""})
	expect(t, edit{stateDir, "", " sink loki\n url http://127.0.0.1:1", ""}, ":14: fault: without state_dir, a kill loses")
	testlog.AppendFile(t, root, "a file is in its place")
	expect(t, edit{stateDir, ""}, ":14: fault: there is no queue, so an outage or a kill can lose lines: "+root+" cannot be written")
}

func TestInAPodEveryDirectoryHasToOutlastIt(t *testing.T) {
	file := testlog.WriteFile(t, "a.conf", sound)
	options := Options{Environment: noVariables, CheckLasting: func(dir string) error { return errors.New(dir + " is an emptyDir") }}
	testlog.Expect(t, "findings outside a pod", fmt.Sprint(Config(file, options)), "[]")
	options.Environment = func(name string) (string, bool) { return "10.0.0.1", name == "KUBERNETES_SERVICE_HOST" }
	testlog.ExpectContains(t, fmt.Sprint(Config(file, options)), ":2: fault: lines can be lost with what is in storage.path: /chunks is an emptyDir",
		":8: fault: lines can be lost with what is in db: /state is", ":18: fault: lines can be lost with what is in state_dir: /state/klogtrace is")
}

func TestTheMendsAreAllThatAStockTailNeeds(t *testing.T) {
	const stock = "[INPUT]\n    Name tail\n    Path /var/log/containers/*.log\n    Tag kube.*\n"
	const ours = "[OUTPUT]\n    Name klogtrace\n    Match *\n    state_dir /state\n"
	const forInput = `    storage.type filesystem
    DB /var/lib/fluent-bit/tail-0.db
    Read_From_Head On
    Refresh_Interval 5
    Skip_Long_Lines On
    Buffer_Max_Size 8M
`
	const forService, forOutput = "    storage.path /var/lib/fluent-bit\n", "    Retry_Limit no_limits\n"
	t.Chdir(t.TempDir())
	testlog.AppendFile(t, "a.conf", stock+ours)
	testlog.Expect(t, "mends", Mends(Config("a.conf", Options{Environment: noVariables})),
		"Set in the input at a.conf:1:\n"+forInput+"Set in a new service section of a.conf:\n"+forService+"Set in the output at a.conf:5:\n"+forOutput)
	expectFindings(t, findings(t, stock+forInput+"[SERVICE]\n"+forService+ours+forOutput, false))

	testlog.AppendFile(t, "a.yaml", "pipeline: {outputs: [{name: klogtrace, match: '*', state_dir: /state}]}")
	testlog.Expect(t, "in YAML", Mends(Config("a.yaml", Options{Environment: noVariables})), "Set in the output at a.yaml:1:\n    retry_limit: no_limits\n")
}

func TestRoutes(t *testing.T) {
	const theirs = "[OUTPUT]\n Name es\n Match kube.*"
	expect(t, edit{" Match *_kube-apiserver-*\n", ""}, "fault: this output gets no lines")
	expect(t, edit{" Match *_kube-apiserver-*\n", "", " Tag", " routes a\n Tag"}, "note: all inputs are checked")
	expect(t, edit{"*_kube-apiserver-*", "klog.*"}, "warning: no input seems to reach this output; change its Match to fit a tag such as kube.var.log.containers.kube-apiserver-")
	expect(t, edit{"Match *_kube-apiserver-*", "Match_Regex kube-apiserver"}, "no input seems to reach") // it has to match at the start
	expect(t, edit{"*_kube-apiserver-*", "*-cp1_*", " Refresh_Interval 5\n", ""}, "fault: a new file", "no input seems to reach")
	expect(t, edit{"Match *_kube-apiserver-*", "Match_Regex ("}, "warning: all inputs are checked")
	expect(t, edit{" Tag", " Exclude_Path *.gz, *kube-system*\n Tag"}, "no input reads a log")
	expect(t, edit{"Tag kube.*", "Tag k.<pod>.<none>\n Tag_Regex (?<pod>[a-z-]+)_", "*_kube-apiserver-*", "k.etcd-node._"})
	expect(t, edit{"", "[INPUT]\n Name tail\n Path /var/log/nginx/*.log\n Tag web\n[OUTPUT]\n Name es\n Match web"})
	expect(t, edit{"*_kube-apiserver-*", "remote.*", "", "[INPUT]\n Name forward"}, ":21: fault: lines wait in memory")

	expect(t, edit{"", "[OUTPUT]\n Name null\n Match *"})
	expect(t, edit{"", "[INPUT]\n Name tail\n Path /var/log/containers/*\n Tag all\n[OUTPUT]\n Name es\n Match all"}, "as the input at :21 reads the same files")
	const retag = "[FILTER]\n Name rewrite_tag\n Match *_kube-apiserver-*\n Rule $stream .+ klog.$TAG "
	expect(t, edit{"*_kube-apiserver-*", "klog.*", "", theirs + "\n" + retag + "false"}, ":24: fault: rewrite_tag can lose lines")
	expect(t, edit{"*_kube-apiserver-*", "klog.*", "", theirs + "\n" + retag + "true"}, "end the Rule of rewrite_tag with false", "rewrite_tag can lose lines")

	twice := findings(t, changed(t, "", theirs), false)
	expectFindings(t, twice, ":21: warning: output es also ships the lines")
	_, advice, _ := strings.Cut(twice[0], "replace its match with ")
	expect(t, edit{"", "[OUTPUT]\n Name es\n " + advice})
}

func TestContainerLogsAreFollowedWhereverTheyAreMounted(t *testing.T) {
	for _, path := range []string{"/host/var/log/containers/*.log", "containers/*.log", "/logs/pods/*/*/*.log", "/var/log/*/*.log"} {
		expect(t, edit{"/var/log/containers/*.log", path, " DB /state/db\n", "", "", "[OUTPUT]\n Name es\n Match kube.*"}, "without DB", "also ships the lines")
	}
}

func TestSend(t *testing.T) {
	loki := new(testloki.Loki)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right-secret" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		loki.ServeHTTP(w, r)
	}))
	defer server.Close()
	with := func(url, password string) string {
		return changed(t, "http://127.0.0.1:1", url, "", " kinds trace\n http_user me\n http_passwd "+password)
	}

	expectFindings(t, findings(t, with(server.URL, "right-secret"), false))
	testlog.Expect(t, "events without --send", len(loki.Entries()), 0)
	refused := findings(t, with(server.URL, "wrong-secret"), true)
	expectFindings(t, refused, "401")
	testlog.ExpectContains(t, refused[0], ":20: fault: ")
	if strings.Contains(refused[0], "secret") {
		t.Errorf("the password is in %q", refused[0])
	}
	expectFindings(t, findings(t, with("http://"+testlog.FreeAddress(t), "a"), true), "check that the target is running")

	accepted := findings(t, with(server.URL, "right-secret"), true)
	events := testlog.Events(t, loki.Lines())
	testlog.Expect(t, "messages", testlog.Column(events, "message"), probeMessage)
	expectFindings(t, accepted, ":20: note: "+server.URL+" accepted a test event with the id "+events[0].Get("id"))
}

func TestSendTriesEachReceiverOfNotifications(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v2/alerts" {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	text := changed(t, " sink loki\n url http://127.0.0.1:1", " alertmanager_url "+server.URL+"\n notify_url "+server.URL+"/hook")
	expectFindings(t, findings(t, text, false))
	expectFindings(t, findings(t, text, true), "no target to try", ":19: note: "+server.URL+" accepted a test notification",
		":20: fault: the test notification was not delivered: "+server.URL+" answered 404")
	expectFindings(t, findings(t, text+" diagnose off\n", false), "fault: alertmanager_url is told nothing", "fault: notify_url is told nothing")
	expectFindings(t, findings(t, text+" notify_http_passwd a\n", false), "fault: option notify_http_user: is needed")
	expect(t, edit{"", " alertmanager_url am:9093"}, ":21: fault: option alertmanager_url: use a URL")
}

func TestSendGivesOTLPASpan(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer server.Close()
	expectFindings(t, findings(t, changed(t, "sink loki", "sink otlp", "http://127.0.0.1:1", server.URL), true), "accepted a test event")
	testlog.Expect(t, "requests", len(bodies), 1)
	testlog.ExpectContains(t, <-bodies, probeMessage)
}

func TestShippedConfigsHaveNoFinding(t *testing.T) {
	files, err := filepath.Glob(testlog.Root("conf", "*.*"))
	testlog.Must(t, err)
	checked := 0
	for _, file := range files {
		if !strings.Contains(testlog.ReadFile(t, file), "fluent-bit -c conf/"+filepath.Base(file)) {
			continue // a part of others
		}
		checked++
		environment := func(name string) (string, bool) {
			if name != "KLOGTRACE_URL" {
				return "/var/log/kube-apiserver.log", strings.HasPrefix(name, "KLOGTRACE_") || name == "HOSTNAME"
			}
			return cmp.Or(map[string]string{"forward.conf": "tcp"}[filepath.Base(file)], "http") + "://127.0.0.1:1", true
		}
		for _, finding := range Config(file, Options{Environment: environment}) {
			t.Error(finding)
		}
		for _, finding := range Config(file, Options{Environment: noVariables}) {
			testlog.Expect(t, finding.String(), finding.Severity, Note)
		}
	}
	testlog.Expect(t, "configs", checked, 11)
}

func FuzzConfig(f *testing.F) {
	f.Add(sound+"[FILTER]\n Name rewrite_tag\n Match *\n Rule $a b $TAG[1] false\n[OUTPUT]\n Name es\n Match_Regex .+", false)
	f.Add(testlog.ReadRoot("conf/input.yaml")+"  outputs: [{name: klogtrace, match: '*', kinds: [a, b]}]", true)
	f.Fuzz(func(t *testing.T, text string, isYAML bool) {
		if lower := strings.ToLower(text); strings.Contains(lower, "include") || strings.Contains(lower, "file /") {
			t.Skip("it could name any file of this machine")
		}
		file := testlog.WriteFile(t, map[bool]string{false: "a.conf", true: "a.yaml"}[isYAML], text)
		for _, finding := range Config(file, Options{Environment: noVariables}) {
			testlog.Expect(t, "the file of "+finding.Message, finding.File, file)
		}
	})
}

func TestRules(t *testing.T) {
	good := testlog.WriteFile(t, "good.yaml", "silences:\n  - cause: slow_client\n")
	bad := testlog.WriteFile(t, "bad.yaml", "silences:\n  - cause: slow_clients\n")
	expect(t, edit{"", " rules " + good})
	expect(t, edit{"", " rules " + bad}, bad+`:2: fault: there is no cause "slow_clients"`)
	expect(t, edit{"", " rules " + good + ".gone"}, ":21: warning: option rules: open ")
	expect(t, edit{"", " rules " + filepath.Dir(good)}, ":21: fault: option rules: read ")
	expect(t, edit{"", " rules " + good + "\n diagnose off"}, ":21: warning: rules mean nothing")
}
