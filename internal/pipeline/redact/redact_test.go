package redact

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

const everything = "users,ips,secret_names"

func load(t testing.TB, options ...string) *config.Config {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup(options...))
	testlog.Must(t, err)
	return cfg
}

func eventOf(message string) *event.Event {
	parsed := &parser.Event{Time: time.Unix(1, 0), Kind: parser.KindLog, Level: parser.LevelInfo, Message: message}
	return &event.Event{Event: parsed, ID: event.ID{1}, Origin: new(event.Origin)}
}

func redacted(s *Shaper, message string) string {
	ev := eventOf(message)
	s.Shape(ev)
	return ev.Message
}

var anyStandIn = regexp.MustCompile(`(user|ip|secret|name)-[0-9a-f]{12}`)

// bySort writes each stand-in as <user>, <ip> or <secret>.
func bySort(text string) string { return anyStandIn.ReplaceAllString(text, "<$1>") }

func TestFormsThatAreFound(t *testing.T) {
	s := New(&load(t, "redact", everything).Events)
	for _, form := range [][2]string{
		{`dial tcp 10.0.0.1:443->10.0.0.2:80.`, `dial tcp <ip>:443-><ip>:80.`},
		{`range 10.0.0.1-10.0.0.9, 10.96.0.0/12`, `range <ip>-<ip>, <ip>/12`},
		{`client:::1,client:fd00::a,source:2001:db8::1 [fe80::1]:443`, `client:<ip>,client:<ip>,source:<ip> [<ip>]:443`},
		{`to fd00::1: refused by 1:2:3:4:5:6:7:8:443`, `to <ip>: refused by <ip>:443`},
		{`etcd-ip-10-0-1-5.ec2.internal ec2-3-8-1-5.aws`, `etcd-<ip>.ec2.internal ec2-<ip>.aws`},
		{`?fieldSelector=status.podIP%3D10.0.0.1%2Cx%3Dfd00%3A%3A1`, `?fieldSelector=status.podIP%3D<ip>%2Cx%3D<ip>`},
		{`User "Ann Lee" cannot; tell Ann Lee.`, `User "<user>" cannot; tell <user>.`},
		{`{\"username\":\"CORP\\\\nancy\"}`, `{\"username\":\"<user>\"}`},
		{`user=ann user:bob, user=&{eve 7 [dev]} /users/joe`, `user=<user> user:<user>, user=&{<user> 7 [dev]} /users/<user>`},
		{`for ann@example.com, or ?u=ann%2540example.com`, `for <user>, or ?u=<user>`},
		{`kcm/v1.28/system:serviceaccount:kube-system:gc,verb system:node:w1`, `kcm/v1.28/<user>,verb <user>`},
		{`"user":{"username":"ann","uid":"7","groups":["dev"],"extra":{"arn":["a/b"]}},"verb":"get"`,
			`"user":{"username":"<user>","uid":"<user>","groups":["dev"],"extra":{"arn":["<user>"]}},"verb":"get"`},
		{`/api/v1/namespaces/shop/secrets/db.tls?timeout=1s`, `/api/v1/namespaces/shop/secrets/<secret>?timeout=1s`},
		{`%2Fnamespaces%2Fshop%2Fsecrets%2Fdb`, `%2Fnamespaces%2Fshop%2Fsecrets%2F<secret>`},
		{`key:\"/registry/secrets/shop/db\\000\" db db-2`, `key:\"/registry/secrets/shop/<secret>\\000\" <secret> db-2`},
		{`/api/v1/secrets?fieldSelector=metadata.name%3Ddb\u0026continue=eyJ2Ijo`, `/api/v1/secrets?fieldSelector=metadata.name%3D<secret>\u0026continue=<secret>`},
		{`secrets "a" not found; secret="shop/b" Secret shop/c "secretName":"d"`, `secrets "<secret>" not found; secret="shop/<secret>" Secret shop/<secret> "secretName":"<secret>"`},
		{`object-"shop"/"db": failed to list *v1.Secret`, `object-"shop"/"<secret>": failed to list *v1.Secret`},
	} {
		once := redacted(s, form[0])
		testlog.Expect(t, form[0], bySort(once), form[1])
		testlog.Expect(t, "redacted again", redacted(s, once), once)
	}
}

func TestLookAlikesAreKept(t *testing.T) {
	s := New(&load(t, "redact", everything).Events)
	for _, text := range []string{
		`v1.2.3.4 1.3.6.1.4.1 300.1.1.1 12:34:56.789 2026-12-25-10-03 [::]:6443 0.0.0.0 ca::/etc/ca.crt system::leader`,
		`k8s.io/client-go@v0.28.1/tools user-agent:kubectl parser="x" failed to get user: refused`,
		`/var/run/secrets/kubernetes.io/serviceaccount /api/v1/namespaces/shop/secrets?limit=5 secretgen.k14s.io`,
		`/api/v1/namespaces/secrets/pods/web`, `/api/v1/pods?fieldSelector=metadata.name%3Dweb`, `100% \ %zz \u12`,
	} {
		testlog.Expect(t, "text", redacted(s, text), text)
	}
}

func TestOnlyWhatIsAskedForIsRedacted(t *testing.T) {
	for what, want := range map[string]string{
		"users": `user=<user> ::1 secret=db`, "ips": `user=ann <ip> secret=db`, "secret_names": `user=ann ::1 secret=<secret>`,
	} {
		testlog.Expect(t, what, bySort(redacted(New(&load(t, "redact", what).Events), `user=ann ::1 secret=db`)), want)
	}
}

// The digits are those of: printf user-ann | openssl dgst -sha256 -hmac KEY
func TestStandInsAreStable(t *testing.T) {
	cfg := load(t, "redact", everything, "redact_key", "pepper")
	s := New(&cfg.Events)
	testlog.Expect(t, "with a key", redacted(s, "user=ann"), "user=user-dcba92bbf216")
	testlog.ExpectLacks(t, cfg.String(), "pepper")
	testlog.Expect(t, "a host's name", Name(&cfg.Events, "ip-10-0-1-5"), redacted(s, "10.0.1.5"))
	for _, spellings := range [][2]string{
		{"10.0.1.5", "::ffff:10.0.1.5"}, {"fd00::1", "FD00:0:0:0:0:0:0:1"}, {"a@b.io", "a%40b.io"},
		{"system:serviceaccount:shop:web", `ServiceAccount "web/shop"`},
	} {
		testlog.ExpectContains(t, redacted(s, spellings[1]), redacted(s, spellings[0]))
	}
}

func TestWithoutAKeyNobodyCanWorkOutAStandIn(t *testing.T) {
	const underTheEmptyKey = "user=user-8bf6096d16db"
	cfg := load(t, "redact", "users")
	first := redacted(New(&cfg.Events), "user=ann")
	if first == underTheEmptyKey || len(cfg.RedactKey) < 26 || !cfg.RedactKeyIsRandom {
		t.Errorf("got %s under a key of %d bytes (random: %v), want a long random key", first, len(cfg.RedactKey), cfg.RedactKeyIsRandom)
	}
	testlog.Expect(t, "in the same process", redacted(New(&load(t, "redact", "users").Events), "user=ann"), first)
}

func TestANameThatIsAlsoAWordHidesNoCause(t *testing.T) {
	for _, name := range []string{"shop", "database", "etcd", "etcdserver"} {
		ev := eventOf("get secrets shop/" + name + " (etcd)")
		ev.Request = &parser.Request{Resource: "secrets", Namespace: "shop", Name: name, URL: "/api/v1/namespaces/shop/secrets/" + name}
		ev.Cause = &parser.Cause{Class: parser.ClassEtcd, Step: "Object stored in database"}
		ev.Audit = &parser.Audit{Message: "etcdserver: request timed out"}
		New(&load(t, "redact", everything).Events).Shape(ev)
		testlog.Expect(t, name, bySort(strings.Join([]string{ev.Message, ev.Request.URL, ev.Request.Name, ev.Cause.Step, ev.Audit.Message}, "|")),
			"get secrets shop/<secret> (etcd)|/api/v1/namespaces/shop/secrets/<secret>|<secret>|Object stored in database|etcdserver: request timed out")
	}
}

func TestWhatCameWithTheLine(t *testing.T) {
	origin := event.Origin{Tag: "klog.10.0.0.1.log", Node: "ip-10-0-0-1", Keys: `,"kubernetes":{"host":"ip-10-0-0-1"},"record":{"10.0.0.2":[1,"for record"],"user":"bob"}`}
	shared := origin
	s := New(&load(t, "redact", everything).Events)
	for _, step := range [][2]string{{`user="record"`, "<user>"}, {"another entry", "record"}} {
		ev := eventOf(step[0])
		ev.Origin = &shared
		s.Shape(ev)
		testlog.Expect(t, "origin", bySort(ev.Origin.Tag+" "+ev.Origin.Node+ev.Origin.Keys),
			`klog.<ip>.log <ip>,"kubernetes":{"host":"<ip>"},"record":{"<ip>":[1,"for `+step[1]+`"],"user":"<user>"}`)
	}
	testlog.Expect(t, "the shared origin", shared, origin)
}

func TestNoOptionNoShaper(t *testing.T) { testlog.Expect(t, "shaper", New(&load(t).Events), nil) }

func FuzzRedaction(f *testing.F) {
	for _, seed := range []string{
		`"user":{"extra":{"a":["`, `user=&{`, `/secrets/a/`, `\u00e9%25%5C"::1.`, `system:serviceaccount:`, `1.2.3.4-5-6-7.8`, `a@b.c`, `secret "`, `/secrets continue=`,
	} {
		f.Add(seed)
	}
	s := New(&load(f, "redact", "all").Events)
	f.Fuzz(func(t *testing.T, text string) {
		quoted, err := json.Marshal(text)
		testlog.Must(t, err)
		ev := eventOf(text)
		ev.Raw = text
		ev.Fields = []parser.Field{{Key: text, Value: text}, {Key: "user", Value: text[len(text)/2:]}}
		ev.Origin.Keys = `,"record":{"secret":` + string(quoted) + `}`
		s.Shape(ev)
		if line := new(event.Encoder).Append(nil, ev); !json.Valid(line) {
			t.Errorf("invalid JSON: %s", line)
		}
	})
}
