// Package diagnose turns the events of API servers, audit logs and etcd into
// incidents. It has rules only: it reads no file and lays out no text.
//
// [Evidence] keeps a bounded part of the events, whatever their order.
// [Evidence.Diagnose] then takes these steps, each in its own file:
//
//	join.go        the sightings of one request become one Request
//	fold.go        the sibling blocks of old releases go into their request
//	rules.go       a request gets a cause from what is known of it
//	neighbours.go  one that is left takes the cause of the trouble around it
//	finding.go     requests and telling lines become findings
//	etcd.go        findings against etcd learn what kind of trouble it had
//	group.go       the findings of one cause are divided into bursts
//	incident.go    each burst is described
//
// A sighting is what one log says of a slow or failed request. A sign is a line
// that says what failed. A finding is a request or a sign, with its cause.
package diagnose
