package export

import (
	"encoding/json"
	"strings"
	"time"
)

// An auditRecord is a record of the API server's audit log, made again from a cloud's form of it.
type auditRecord struct {
	Kind           string          `json:"kind"`
	APIVersion     string          `json:"apiVersion"`
	Level          string          `json:"level"`
	AuditID        string          `json:"auditID"`
	Stage          string          `json:"stage"`
	RequestURI     string          `json:"requestURI"`
	Verb           string          `json:"verb"`
	User           json.RawMessage `json:"user,omitempty"`
	SourceIPs      json.RawMessage `json:"sourceIPs,omitempty"`
	UserAgent      string          `json:"userAgent,omitempty"`
	ObjectRef      json.RawMessage `json:"objectRef,omitempty"`
	ResponseStatus json.RawMessage `json:"responseStatus,omitempty"`
	Received       string          `json:"requestReceivedTimestamp"`
	Staged         string          `json:"stageTimestamp"`
	Annotations    json.RawMessage `json:"annotations,omitempty"`
}

func (a *auditRecord) line(received, staged time.Time) string {
	const microTime = "2006-01-02T15:04:05.000000Z"
	a.Kind = "Event"
	a.APIVersion = "audit.k8s.io/v1"
	a.Received = received.UTC().Format(microTime)
	a.Staged = staged.UTC().Format(microTime)
	return string(marshal(a))
}

// marshal is for values that hold only text, numbers and valid JSON, and so cannot fail.
func marshal(value any) json.RawMessage {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSuffix(encoded.String(), "\n"))
}
