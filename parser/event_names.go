package parser

// The constants in this file are untyped, so they compare with the strings of an Event.
// A known message needs no constant until some code asks for its kind.

// The kinds that a grammar gives. [Kinds] lists every kind, and docs/events.md describes them.
const (
	KindLog   = "log"
	KindTrace = "trace"
	KindAudit = "audit"
)

// The kinds of known messages about requests and webhooks.
const (
	KindWebhookFailure  = "webhook_failure"
	KindWebhookError    = "webhook_error"
	KindWebhookDenial   = "webhook_denial"
	KindRequestTimeout  = "request_timeout"
	KindHandlerTimeout  = "handler_timeout"
	KindHTTPRequest     = "http_request"
	KindClientThrottled = "client_throttled"
	KindPanic           = "panic"
	KindRequestCanceled = "request_canceled"
)

// The kinds of known messages about the life of a server.
const (
	KindVersion                = "version"
	KindServing                = "serving"
	KindAdmissionPluginsLoaded = "admission_plugins_loaded"
	KindAPIAdded               = "api_added"
	KindAPISkipped             = "api_skipped"
	KindQuotaEvaluatorAdded    = "quota_evaluator_added"
	KindClusterIPAllocated     = "cluster_ip_allocated"
	KindCacheWaiting           = "cache_waiting"
	KindCacheSynced            = "cache_synced"
	KindEndpointsReset         = "endpoints_reset"
)

// The kinds of known messages about the life of any process of the control plane.
const (
	KindProcessStart       = "process_start"
	KindFlag               = "flag"
	KindShutdown           = "shutdown"
	KindUncleanRestart     = "unclean_restart"
	KindLeaseWaiting       = "lease_waiting"
	KindLeaseAcquired      = "lease_acquired"
	KindEtcdMember         = "etcd_member"
	KindEtcdMemberRemoved  = "etcd_member_removed"
	KindEtcdReady          = "etcd_ready"
	KindEtcdPeerActive     = "etcd_peer_active"
	KindEtcdLeaderTransfer = "etcd_leader_transfer"
)

// The values of the field "program", which a start or a shutdown has if its line shows one.
const (
	ProgramAPIServer         = "apiserver"
	ProgramControllerManager = "controller_manager"
	ProgramScheduler         = "scheduler"
	ProgramKubelet           = "kubelet"
	ProgramEtcd              = "etcd"
	ProgramK3s               = "k3s"
)

// The kinds of known messages that say what failed. Each has a [Trouble].
const (
	KindEtcdError                    = "etcd_error"
	KindEtcdUnreachable              = "etcd_unreachable"
	KindAggregatedAPIFailure         = "aggregated_api_failure"
	KindConversionFailure            = "conversion_failure"
	KindCertificateExpired           = "certificate_expired"
	KindAuthenticationFailure        = "authentication_failure"
	KindAuthenticationWebhookFailure = "authentication_webhook_failure"
	KindAuthorizationWebhookFailure  = "authorization_webhook_failure"
	KindKMSFailure                   = "kms_failure"
	KindWatchCacheBehind             = "watch_cache_behind"
	KindTunnelFailure                = "tunnel_failure"
	KindHealthCheckFailure           = "health_check_failure"
	KindListTooLarge                 = "list_too_large"
	KindLeaseFailure                 = "lease_failure"
	KindLeadershipLost               = "leadership_lost"
	KindProcessExit                  = "process_exit"
	KindServerNotReady               = "server_not_ready"
	KindGRPCUnreachable              = "grpc_unreachable"
	KindAPICallFailure               = "api_call_failure"
	KindAdmissionDenial              = "admission_denial"
	KindNodeNotReady                 = "node_not_ready"
	KindControlPlanePodFailure       = "control_plane_pod_failure"
)

// The kinds of known messages that etcd, kine and dqlite log. Each has a [Trouble].
const (
	KindEtcdSlowSync      = "etcd_slow_sync"
	KindEtcdSlowRequest   = "etcd_slow_request"
	KindEtcdSlowCall      = "etcd_slow_call"
	KindEtcdTrace         = "etcd_trace"
	KindEtcdSlowReadIndex = "etcd_slow_read_index"
	KindEtcdHeartbeatLate = "etcd_heartbeat_late"
	KindEtcdElection      = "etcd_election"
	KindEtcdPeerLost      = "etcd_peer_lost"
	KindEtcdAlarm         = "etcd_alarm"
	KindEtcdDefrag        = "etcd_defrag"
	KindEtcdCorrupt       = "etcd_corrupt"
	KindEtcdQuorumLost    = "etcd_quorum_lost"
	KindDatastoreSlow     = "datastore_slow"
	KindDatastoreError    = "datastore_error"
)

// The values of [Event.Level].
const (
	LevelInfo    = "info"
	LevelWarning = "warning"
	LevelError   = "error"
	LevelFatal   = "fatal"
	LevelUnknown = "unknown"
)

// The values of [Event.Problem].
const (
	ProblemIncomplete = "incomplete"
	ProblemNoHeader   = "no_header"
	ProblemTooLong    = "too_long"
	ProblemMalformed  = "malformed"
)

// The values of [Cause.Class].
const (
	ClassWebhook        = "webhook"
	ClassEtcd           = "etcd"
	ClassRequestBody    = "request_body"
	ClassResponse       = "response"
	ClassStorage        = "storage"
	ClassProcessing     = "processing"
	ClassKMS            = "kms"
	ClassConflicts      = "conflicts"
	ClassWatchCache     = "watch_cache"
	ClassQueue          = "queue"
	ClassAuthentication = "authentication"
	ClassAuthorization  = "authorization"
	ClassTunnel         = "tunnel"
	ClassOther          = "other"
	ClassUnknown        = "unknown"
)

// The values of [Lease.Role].
const (
	RoleLeader    = "leader"
	RoleNode      = "node"
	RoleAPIServer = "apiserver"
)

// The values of [Audit.Stage].
const (
	StageRequestReceived  = "RequestReceived"
	StageResponseStarted  = "ResponseStarted"
	StageResponseComplete = "ResponseComplete"
	StagePanic            = "Panic"
)

// The values of [Latency.Part]: the names of the annotations under
// apiserver.latency.k8s.io/, with underscores for their dashes.
const (
	PartTotal                   = "total"
	PartEtcd                    = "etcd"
	PartMutatingWebhook         = "mutating_webhook"
	PartValidatingWebhook       = "validating_webhook"
	PartSerializeResponseObject = "serialize_response_object"
	PartResponseWrite           = "response_write"
	PartTransformResponseObject = "transform_response_object"
	PartDecodeResponseObject    = "decode_response_object"
	PartAPFQueueWait            = "apf_queue_wait"
	PartAuthentication          = "authentication"
	PartAuthorization           = "authorization"
	PartImpersonation           = "impersonation"
)

// Parts returns the values of [Latency.Part] that Kubernetes is known to write.
func Parts() []string {
	return []string{
		PartTotal, PartEtcd, PartMutatingWebhook, PartValidatingWebhook, PartSerializeResponseObject, PartResponseWrite,
		PartTransformResponseObject, PartDecodeResponseObject, PartAPFQueueWait, PartAuthentication, PartAuthorization, PartImpersonation,
	}
}

// The values of [Webhook.Reason] and [Trouble.Reason] for a call that failed.
const (
	ReasonConnectionRefused = "connection_refused"
	ReasonNoEndpoints       = "no_endpoints"
	ReasonNoService         = "no_service"
	ReasonTLS               = "tls"
	ReasonTimeout           = "timeout"
	ReasonCanceled          = "canceled"
	ReasonBadResponse       = "bad_response"
	ReasonUnreachable       = "unreachable"
	ReasonOther             = "other"
)

// The values of [Trouble.Reason] that only some kinds have. docs/events.md says which.
const (
	ReasonNoLeader      = "no_leader"
	ReasonLeaderChanged = "leader_changed"
	ReasonLeaderLost    = "leader_lost"
	ReasonLeaderElected = "leader_elected"
	ReasonNoSpace       = "no_space"
	ReasonCorrupt       = "corrupt"
	ReasonOverloaded    = "overloaded"
	ReasonTooLarge      = "too_large"
	ReasonRead          = "read"
	ReasonWrite         = "write"
	ReasonRaft          = "raft"
	ReasonSize          = "size"
	ReasonRetry         = "retry"
	ReasonLocked        = "locked"
	ReasonCompaction    = "compaction"
	ReasonInvalidToken  = "invalid_token"
	ReasonExpiredToken  = "expired_token"
	ReasonNoAgent       = "no_agent"
	ReasonRenewal       = "renewal"
	ReasonLost          = "lost"
	ReasonDeadline      = "deadline"
	ReasonBadSignature  = "bad_signature"
	ReasonExpiredKey    = "expired_key"
	ReasonForbidden     = "forbidden"
	ReasonUnauthorized  = "unauthorized"
	ReasonError         = "error"
	ReasonFatal         = "fatal"
	ReasonCrash         = "crash"
	ReasonStarted       = "started"
	ReasonFinished      = "finished"
	ReasonAllNodes      = "all_nodes"
	ReasonProbe         = "probe"
	ReasonCrashLoop     = "crash_loop"
)

// The values of [Audit.Denial], and of [Trouble.Reason] for KindAdmissionDenial.
const (
	ReasonWebhook     = "webhook"
	ReasonPolicy      = "policy"
	ReasonQuota       = "quota"
	ReasonPodSecurity = "pod_security"
)
