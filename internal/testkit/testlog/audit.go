package testlog

import "strings"

// Secret is the text in the bodies of AuditWithBodies. No output may have it.
const Secret = "c2VjcmV0"

// AuditWithBodies returns the record of a slow update of a Secret, at level
// RequestResponse. Each body has about size bytes of data.
func AuditWithBodies(size int) string {
	data := strings.Repeat(Secret, size/len(Secret)+1)
	body := `{"kind":"Secret","apiVersion":"v1","metadata":{"name":"db","annotations":{"last-applied":"{\"data\":{\"k\":\"` + Secret +
		`\"}}}\\","n":"` + Secret + `"}},"data":{"k":"` + data + `"},"list":[1,{"s":"` + Secret + `"}]}`
	return `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","auditID":"a-1","stage":"ResponseComplete",` +
		`"requestURI":"/api/v1/namespaces/shop/secrets/db?fieldManager=k\u0026dryRun=All","verb":"update",` +
		`"user":{"username":"system:serviceaccount:shop:app","groups":["system:authenticated"]},"sourceIPs":["10.0.0.7","10.0.0.1"],` +
		`"userAgent":"app/v1.2","objectRef":{"resource":"secrets","namespace":"shop","name":"db","apiVersion":"v1"},` +
		`"responseStatus":{"metadata":{},"code":200},"requestObject":` + body + `,"responseObject":` + body +
		`,"requestReceivedTimestamp":"2026-05-12T07:00:00.250000Z","stageTimestamp":"2026-05-12T07:00:01.500001Z",` +
		`"annotations":{"apiserver.latency.k8s.io/etcd":"1.2s","apiserver.latency.k8s.io/total":"1.25s"}}`
}
