package testlog

import (
	"encoding/json"
	"strings"
	"time"
)

// A Phase is a stretch of a lab log during which one known thing was done to the API server.
type Phase struct {
	Phase, Cause string
	UserAgent    string `json:"user_agent"`
	Webhook      string
	WebhookType  string `json:"webhook_type"`
	Start, End   time.Time
	Requests     []LabRequest
}

// A LabRequest is a request as its client saw it.
type LabRequest struct {
	Method, Path string
	Start        time.Time
	Millis       int    `json:"ms"`
	AuditID      string `json:"audit_id"`
}

// Truth returns the phases of a lab log.
func Truth(name string) (phases []Phase) {
	if err := json.Unmarshal([]byte(Read(strings.TrimSuffix(name, ".log")+".truth.json")), &phases); err != nil {
		panic(err)
	}
	return phases
}
