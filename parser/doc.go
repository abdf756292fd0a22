// Package parser turns the logs of Kubernetes components into events: klog's
// lines and Trace[…] blocks, audit records, and the logs of etcd and kine. It
// says where a slow request's time went, and what an error line says failed.
//
// [Read] and [Events] read one log. For several logs at once, or one that
// arrives in pieces, an [Assembler] joins lines into entries and a [Parser]
// turns each entry into an [Event]. Entries and events are reused, so keep a
// Clone of one.
//
// Parsing never fails: a line that is not understood is an event with its text.
// The package reads no clock, starts no goroutine and needs nothing outside
// the standard library. Its types are not safe for concurrent use.
//
// # The files
//
// An entry passes through these jobs, and each file's name starts with its job.
//
//   - grammar: reads an entry of one format. grammar.go lists the formats.
//   - known: gives a message its kind. known.go lists the messages.
//   - cause: says where the time of a trace or an audit record went.
//   - calendar: supplies the year and zone that klog leaves out.
//   - event: the result.
package parser
