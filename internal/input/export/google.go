package export

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	klogSeverities = map[string]string{"WARNING": "W", "ERROR": "E", "CRITICAL": "F", "ALERT": "F", "EMERGENCY": "F"}
	klogHeader     = regexp.MustCompile(`^[IWEF]\d{4} \d\d:\d\d:`)
)

// buildGoogleLine puts back the klog header, which Cloud Logging has taken apart.
func buildGoogleLine(_ *Decoder, r row, rec *Record) error {
	file := r.get("sourceLocation.file")
	if file == "" || rec.Time.IsZero() || klogHeader.MatchString(rec.Text) {
		return nil
	}
	rec.Text = fmt.Sprintf("%s%s %7s %s:%s] %s",
		cmp.Or(klogSeverities[strings.ToUpper(r.get("severity"))], "I"), rec.Time.UTC().Format("0102 15:04:05.000000"),
		cmp.Or(r.get("jsonPayload.pid"), "0"), file, cmp.Or(r.get("sourceLocation.line"), "0"), rec.Text)
	return nil
}

// httpStatuses are those of gRPC's codes, in which Cloud Audit Logs give a result.
var httpStatuses = []int{200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401}

// buildGoogleAudit reads an entry of GKE's audit log. It has one time, so only
// the label that the API server puts on a slow request gives a duration.
func buildGoogleAudit(_ *Decoder, r row, rec *Record) error {
	if service := r.get("protoPayload.serviceName"); service != "" && service != "k8s.io" {
		rec.Text = cmp.Or(r.object, rec.Text) // a call of Google's own API
		return nil
	}
	if rec.Time.IsZero() {
		return fmt.Errorf("the timestamp %.40q is unreadable; export with --format json", r.get("timestamp"))
	}
	method := r.get("protoPayload.methodName")
	annotations := make(map[string]string)
	for _, label := range r.under("labels") {
		annotations[label.name] = label.text
	}
	took, _ := time.ParseDuration(annotations["apiserver.latency.k8s.io/total"]) // absent unless it was slow
	uri, object := googleResource(r.get("protoPayload.resourceName"))
	record := auditRecord{
		Level: "Metadata", AuditID: r.get("operation.id", "insertId"), Stage: "ResponseComplete",
		RequestURI: uri, Verb: method[strings.LastIndexByte(method, '.')+1:],
		User:           marshal(map[string]string{"username": r.get("protoPayload.authenticationInfo.principalEmail")}),
		SourceIPs:      marshal([]string{r.get("protoPayload.requestMetadata.callerIp")}),
		UserAgent:      r.get("protoPayload.requestMetadata.callerSuppliedUserAgent"),
		ResponseStatus: marshal(map[string]any{"code": googleStatus(r), "message": r.get("protoPayload.status.message")}),
		Annotations:    marshal(annotations),
	}
	if object != nil {
		record.ObjectRef = marshal(object)
	}
	if strings.EqualFold(r.get("operation.first"), "true") && !strings.EqualFold(r.get("operation.last"), "true") {
		record.Stage = "ResponseStarted"
	}
	rec.Text = record.line(rec.Time.Add(-took), rec.Time)
	return nil
}

func googleStatus(r row) int {
	if status, err := strconv.Atoi(r.get("protoPayload.response.code")); err == nil {
		return status
	}
	code, _ := strconv.Atoi(r.get("protoPayload.status.code")) // absent for a success
	if code < 0 || code >= len(httpStatuses) {
		return 500
	}
	return httpStatuses[code]
}

var apiVersion = regexp.MustCompile(`^v\d`)

// googleResource reads a name such as "core/v1/namespaces/shop/pods/db/status", or "readyz".
func googleResource(name string) (uri string, objectRef map[string]string) {
	parts := strings.Split(name, "/")
	if len(parts) < 3 || !apiVersion.MatchString(parts[1]) {
		return "/" + name, nil
	}
	objectRef = map[string]string{"apiVersion": parts[1]}
	if rest, isCore := strings.CutPrefix(name, "core/"); isCore {
		uri = "/api/" + rest
	} else {
		uri = "/apis/" + name
		objectRef["apiGroup"] = parts[0]
	}
	parts = parts[2:]
	if len(parts) > 2 && parts[0] == "namespaces" && !slices.Contains([]string{"status", "finalize"}, parts[2]) {
		objectRef["namespace"], parts = parts[1], parts[2:]
	}
	for i, key := range []string{"resource", "name", "subresource"}[:min(len(parts), 3)] {
		objectRef[key] = parts[i]
	}
	return uri, objectRef
}
