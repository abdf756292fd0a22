package diagnose

import (
	"maps"
	"slices"
)

// A Cause is what an incident is put down to. docs/diagnosis.md gives the evidence for each.
type Cause string

// The causes.
const (
	Etcd                 Cause = "etcd"
	EtcdDisk             Cause = "etcd_disk"
	EtcdElection         Cause = "etcd_election"
	EtcdSpace            Cause = "etcd_space"
	EtcdUnreachable      Cause = "etcd_unreachable"
	Datastore            Cause = "datastore"
	AdmissionWebhook     Cause = "admission_webhook"
	ConversionWebhook    Cause = "conversion_webhook"
	AuditWebhook         Cause = "audit_webhook"
	Authentication       Cause = "authentication"
	Authorization        Cause = "authorization"
	Certificate          Cause = "certificate"
	Queue                Cause = "queue"
	AggregatedAPI        Cause = "aggregated_api"
	KMS                  Cause = "kms"
	LargeList            Cause = "large_list"
	Conflicts            Cause = "conflicts"
	SlowClient           Cause = "slow_client"
	WatchCache           Cause = "watch_cache"
	Tunnel               Cause = "tunnel"
	APIServerStalled     Cause = "apiserver_stalled"
	APIServerUnreachable Cause = "apiserver_unreachable"
	Unknown              Cause = "unknown"
)

// Causes returns every cause, in the order of the alphabet.
func Causes() []Cause { return slices.Sorted(maps.Keys(advice)) }

// Meaning says in plain words what happened.
func (c Cause) Meaning() string { return advice[c].meaning }

// isStore reports whether the cause is some trouble of etcd or of what stands in for it.
func (c Cause) isStore() bool {
	return slices.Contains([]Cause{Etcd, EtcdDisk, EtcdElection, EtcdSpace, EtcdUnreachable, Datastore}, c)
}

// family gives all troubles of the store one name.
func (c Cause) family() Cause {
	if c.isStore() {
		return Etcd
	}
	return c
}

var advice = map[Cause]struct{ meaning, next string }{
	Etcd: {
		"etcd was slow, or the path to it was",
		"Check etcd's disk latency (etcd_disk_wal_fsync_duration_seconds), its CPU and leader changes, and the network from the API server to it.",
	},
	EtcdDisk: {
		"etcd's disk was slow",
		"Find what else used that disk (iostat, backups, image pulls) and whether it hit a limit on IOPS. Give etcd a fast disk of its own.",
	},
	EtcdElection: {
		"etcd lost its leader",
		"Run 'etcdctl endpoint status --cluster' to see that there is a leader and a quorum. Then find why the old leader went: a restart, its disk or the network.",
	},
	EtcdSpace: {
		"etcd was out of space and refused writes",
		"Find the resource that grew (apiserver_storage_objects) and delete what you can. Then compact, run 'etcdctl defrag' on each member, and 'etcdctl alarm disarm'.",
	},
	EtcdUnreachable: {
		"etcd could not be reached",
		"Check that etcd runs and listens at the addresses in --etcd-servers, and the firewall and certificates between the two.",
	},
	Datastore: {
		"The SQL datastore (kine or dqlite) was slow or failed",
		"Check the database's disk, locks and size, and that compaction succeeds: without it the table grows and every query slows.",
	},
	AdmissionWebhook: {
		"An admission webhook was slow or failed",
		"Check the webhook's pods, Service and certificate. To limit the harm, lower its timeoutSeconds, narrow its rules or set failurePolicy: Ignore.",
	},
	ConversionWebhook: {
		"A conversion webhook was slow or failed",
		"Check the Service in the CRD's spec.conversion, and its pods. Objects that are stored in the version that clients ask for need no conversion.",
	},
	AuditWebhook: {
		"The audit webhook was slow",
		"Check the receiver in --audit-webhook-config-file. With --audit-webhook-mode=batch, requests do not wait for it.",
	},
	Authentication: {
		"Authentication was slow or failed",
		"Check the token webhook or OIDC provider and the network to it, and --authentication-token-webhook-cache-ttl.",
	},
	Authorization: {
		"Authorization was slow or failed",
		"Check the authorization webhook and the network to it, and --authorization-webhook-cache-authorized-ttl.",
	},
	Certificate: {
		"A certificate had expired",
		"Renew it ('kubeadm certs check-expiration' lists the control plane's; kubelets have their own) and restart its user. Check the clocks too.",
	},
	Queue: {
		"Requests were queued or refused for lack of seats",
		"Find the full priority level in apiserver_flowcontrol_rejected_requests_total and _current_inqueue_requests. Slow its busiest client, or give that client a FlowSchema of its own.",
	},
	AggregatedAPI: {
		"An aggregated API was slow or down",
		"Run 'kubectl get apiservices', and check the pods behind this one and the network to them. Delete the APIService if its server is gone for good.",
	},
	KMS: {
		"Decryption (KMS) was slow or failed",
		"Check the KMS plugin's log and socket, the key service behind it, and that --encryption-provider-config still lists every key in use.",
	},
	LargeList: {
		"Lists were too large",
		"Have the client page with limit, narrow by namespace or selector, or watch instead of listing again. Delete objects that nobody needs.",
	},
	Conflicts: {
		"Many writers fought over one object",
		"Find why these clients write the same object at once. Have one of them own it, or split it.",
	},
	SlowClient: {
		"A client read or uploaded slowly",
		"Check that client's CPU limit and the network or proxy between it and the API server.",
	},
	WatchCache: {
		"The watch cache lagged behind the store",
		"Check that etcd sends progress notifications (3.4.31, 3.5.13 or later). If the cache's version stays fixed, restart that API server.",
	},
	Tunnel: {
		"The tunnel to the nodes was slow or down",
		"Check the Konnectivity agents, or your distribution's tunnel, and that the control plane can reach port 10250 of the nodes.",
	},
	APIServerStalled: {
		"The API server itself was frozen or starved",
		"Check its CPU limit and throttling, memory pressure and swap on its node, and whether the machine was paused or migrated.",
	},
	APIServerUnreachable: {
		"A client got no answer from the API server",
		"Report on the API server's own log for this time. If that is clean, check the load balancer, kube-proxy and the network from this client.",
	},
	Unknown: {
		"Requests were slow or failed, and the logs do not show why",
		"Run the API server with -v=4, which prints every step of a trace, and add etcd's log.",
	},
}
