package export

import (
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
)

// A shape says where the rows of one tool have their text, time and server.
// It holds for CSV, JSON and JSON lines alike.
type shape struct {
	name string
	// A row has this shape if it has each of needs, and the text unless that is left to build.
	text  names
	needs []names
	time  names
	// exact says that the time is when the line was logged.
	exact bool
	// server is taken from the first of its names that has a value.
	server names
	// build makes the line of a row that has it in pieces.
	build func(d *Decoder, r row, rec *Record) error
	// defaultLimit is the number of rows at which the tool stops unless told otherwise, if that is its own.
	defaultLimit int
	// isWhole says that build does everything, and nothing else is looked up.
	isWhole bool
	// onlyJSON and onlyTable limit a shape to one form of row.
	onlyJSON, onlyTable bool

	// line is set for a tool that prints text. Its groups are the names above,
	// and "labels". Without a group for the text, that is what follows the match.
	line *regexp.Regexp
	// ownLines matches the lines that such a tool adds.
	ownLines *regexp.Regexp
}

var anyTime = names{"tsNs", "@timestamp", "timestamp", "date", "time", "_time"}

const (
	eventsName  = "klogtrace events"
	namedByUser = "rows with --text-key"
	logcliLimit = 30
)

// colour matches what a terminal takes as one, if it is there.
const colour = `(?:\x1b\[\d+m)?`

var awsTailLine = regexp.MustCompile(`^` + colour + `(?P<time>\d{4}-\d\d-\d\dT[\d:.]+\+00:00)` + colour + ` ` + colour + `(?P<stream>[a-z-]+-[0-9a-f]{32})` + colour + `(?: |$)`)

// shapes are tried in order.
var shapes = []shape{
	{name: eventsName, text: names{"kind"}, needs: []names{{"id"}, {"level", "time", "@timestamp"}}, isWhole: true, onlyJSON: true, build: buildEvent},
	{name: "rejected events", text: names{"event"}, needs: []names{{"reason"}}},

	{name: "CloudWatch Logs Insights", text: names{"@message"}, time: names{"@timestamp"}, server: names{"@logStream"}},
	{name: "CloudWatch Logs events", text: names{"message"}, needs: []names{{"logStreamName", "ingestionTime"}},
		time: names{"timestamp"}, server: names{"logStreamName"}},
	{name: "a subscription to CloudWatch Logs", text: names{"message"}, needs: []names{{"messageType"}, {"logStream"}},
		time: names{"timestamp"}, server: names{"logStream"}, build: dropControlMessage},
	{name: "aws logs filter-log-events", text: names{"text"}, time: names{"time"}, server: names{"stream"},
		line:     regexp.MustCompile(`^EVENTS\t\d+\t\d+\t(?P<stream>[^\t]+)\t(?P<text>.*?)(?:\t(?P<time>\d{13}))?$`),
		ownLines: regexp.MustCompile(`^(SEARCHEDLOGSTREAMS\t|NEXTTOKEN\t|\t\d{13}$)`)},
	{name: "aws logs get-log-events", text: names{"text"}, time: names{"time"},
		line:     regexp.MustCompile(`^EVENTS\t\d{13}\t(?P<text>.*?)(?:\t(?P<time>\d{13}))?$`),
		ownLines: regexp.MustCompile(`^(b/\S+\tf/\S+|\t\d{13})$`)},
	{name: "aws logs tail", text: names{"text"}, time: names{"time"}, server: names{"stream"}, line: awsTailLine},

	{name: "Azure AKSAudit", text: names{"RequestUri"}, needs: []names{{"AuditId"}, {"StageReceivedTime"}},
		time: names{"StageReceivedTime"}, server: names{"PodName"}, build: buildAzureAudit},
	{name: "Azure Log Analytics", text: names{"Message", "log_s", "LogMessage"}, needs: []names{{"TimeGenerated"}},
		time: names{"TimeGenerated"}, server: names{"PodName", "pod_s"}},
	{name: "Azure resource logs", text: names{"properties.log"}, time: names{"time"}, server: names{"properties.pod"}},

	{name: "Google Cloud audit logs", text: names{"protoPayload.methodName"}, time: names{"timestamp"}, build: buildGoogleAudit},
	{name: "Google Cloud Logging", text: names{"jsonPayload.message", "textPayload"}, time: names{"timestamp"}, exact: true,
		server: names{"resource.labels.pod_name", "compute.googleapis.com/resource_name", "resource.labels.node_name"}, build: buildGoogleLine},

	{name: "Grafana or logcli", text: names{"line"}, needs: []names{anyTime}, time: anyTime, server: anyHost, defaultLimit: logcliLimit},
	{name: "Grafana", text: names{"text"}, time: names{"time"}, server: anyHost,
		line:     regexp.MustCompile(`^(?:(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?)|(?P<time>\d{13})(?:\t\d{4}-\S+Z)?)\t`),
		ownLines: regexp.MustCompile(`^(Common labels: (?P<labels>.*)|(Line limit|Total bytes processed): .*)$`)},
	{name: "logcli", text: names{"text"}, time: names{"time"}, server: anyHost, defaultLimit: logcliLimit,
		line:     regexp.MustCompile(`^(?P<time>\d{4}-\d\d-\d\dT\S+) (?P<labels>\{(?:[\w.]+="(?:[^"\\]|\\.)*",? ?)*\}) +`),
		ownLines: regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d (https?://|Common labels: (?P<labels>.*))`)},

	{name: "journalctl", needs: []names{{"__REALTIME_TIMESTAMP"}},
		time: names{"__REALTIME_TIMESTAMP"}, exact: true, server: anyHost, build: buildJournalLine},
	{name: "container log records", text: names{"log", "message"}, needs: []names{{"stream"}, {"time"}},
		time: names{"time"}, exact: true, server: anyHost},
	{name: eventsName, text: names{"kind"}, needs: []names{{"id", "_id"}, {"level"}, {"@timestamp"}}, isWhole: true, onlyTable: true, build: refuseEventInColumns},
	{name: "OpenTelemetry log records", text: names{"body.text", "body_text", "body.structured", "body_structured"}, time: anyTime, server: anyHost},
	{name: "log records", text: names{"message", "_msg", "body"}, needs: []names{anyTime}, time: anyTime, server: anyHost},
	{name: "log records", text: names{"log"}, time: anyTime, server: anyHost},
}

// dropControlMessage leaves out the rows with which CloudWatch tests a subscription.
func dropControlMessage(_ *Decoder, r row, rec *Record) error {
	if r.get("messageType") == "CONTROL_MESSAGE" {
		rec.Text = ""
	}
	return nil
}

// shapeOfKeys is the shape that the user describes.
func shapeOfKeys(opts Options) shape {
	dotted := func(paths []accessor.Path) (joined names) {
		for _, path := range paths {
			joined = append(joined, strings.Join(path, "."), strings.ReplaceAll(strings.Join(path, "."), " ", ""))
		}
		return joined
	}
	source := dotted(opts.SourceKeys)
	return shape{name: namedByUser, text: dotted(opts.TextKeys), time: anyTime, server: anyHost,
		build: func(_ *Decoder, r row, rec *Record) error {
			rec.Log += valuesOf(r, source)
			return nil
		}}
}

// shapeOf returns the first shape that a row of CSV or JSON has, or nil.
func (d *Decoder) shapeOf(r row) *shape {
	for i := range d.shapes {
		if s := &d.shapes[i]; s.line == nil && s.fits(r) {
			return s
		}
	}
	return nil
}

func (s *shape) fits(r row) bool {
	if isJSON := r.object != ""; s.onlyJSON && !isJSON || s.onlyTable && isJSON {
		return false
	}
	for _, need := range s.needs {
		if !r.has(need) {
			return false
		}
	}
	return s.text == nil || r.has(s.text)
}

// valuesOf joins the values that a row has under some names.
func valuesOf(r row, all names) string {
	var values strings.Builder
	for _, name := range all {
		if value := strings.TrimSpace(r.get(name)); value != "" {
			values.WriteByte(0)
			values.WriteString(value)
		}
	}
	return values.String()
}
