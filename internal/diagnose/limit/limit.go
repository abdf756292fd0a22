// Package limit has every threshold of the diagnosis, each with its unit and its source.
// A threshold whose source is "chosen" was set by judgement, and tried on recorded runs.
package limit

import (
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// How the engine moves through time. All are chosen.
const (
	// Step is the stretch of time that is judged at once.
	Step = 5 * time.Second
	// LookAhead is how much of what follows a step is known when it is judged. etcd gives up on a request after 7 s.
	LookAhead = 2 * Step
	// LookBack is how much of what went before is known. A request may take a minute, and a probe may run once in one.
	LookBack = 36 * Step
	// BusyWindow is how many requests, or lines, are looked back on before those older than KeptWhole are thinned.
	BusyWindow = 200
	KeptWhole  = 3 * Step
	// LongestStride is how much an agent judges at once, while a busy log only brings more of the same.
	// A longer one would put more than a HarmWindow of harm against the thresholds of one.
	LongestStride = HarmWindow
	// Late is how far behind the watermark an event still counts.
	Late = time.Minute
	// Tick is how finely the signs of life of a server are kept.
	Tick = 25 * time.Millisecond
)

// How findings become incidents. All are chosen.
const (
	// SameMoment is how far apart two entries about one happening may be stamped.
	SameMoment = 100 * time.Millisecond
	// StallGap is the longest pause within one stall.
	StallGap = time.Second
	// EpisodeGap is the longest pause within one episode.
	EpisodeGap = 10 * time.Second
	// RetryGap is the longest pause between the errors of a client that keeps trying. client-go backs off for up to a minute.
	RetryGap = 65 * time.Second
	// FewestInBurst is how many slow requests make more than scattered ones.
	FewestInBurst = 3
	// Quiet is how long nothing must happen before an incident ends. It doubles with each recurrence, up to LongestQuiet.
	Quiet        = time.Minute
	LongestQuiet = 16 * time.Minute
	// Recurrence is how long after its end an incident can open again.
	Recurrence = time.Hour
	// Unattended is how long a state, such as a server that is down, keeps an incident open with no new evidence.
	Unattended = time.Hour
)

// Shares of a whole, from 0 to 1.
const (
	Some      = 0.15
	Notable   = 0.25
	Most      = 0.5
	NearlyAll = 0.8
)

// What one incident must do within HarmWindow to be degraded, and within one step to be an outage. All are chosen.
const (
	HarmWindow = time.Minute
	// Failures counts failed requests, or else lines that each tell of one.
	Failures = 5
	// SlowRequests, or FewestInBurst that waited for SlowTime in all, must also be SlowShare of the audited requests.
	SlowRequests = 20
	SlowTime     = 20 * time.Second
	SlowShare    = 0.005
	// OutageClients is the fewest clients that can be most of them. The trouble must have lasted for OutageTime.
	OutageClients = 3
	OutageTime    = 10 * time.Second
)

// The life of a process.
const (
	// Settling is how long a server that has begun to serve takes to fill its caches. Admission waits 10 s for them.
	Settling = 15 * time.Second
	// FirstRequests is the part of that in which a slow request is put down to the start. Chosen.
	FirstRequests = 5 * time.Second
	// Boot is how long clients may fail before and after the first start of a server. Chosen from public logs.
	Boot = time.Minute
	// OrdinaryRestart is the longest that a planned restart of a server or member takes. Chosen.
	OrdinaryRestart = 2 * time.Minute
	// Install is how long a new Service may have no ready pod. Chosen from the logs of real installs.
	Install = 2 * time.Minute
	// Lasting is how long a line that healthy logs have too must recur before it tells of trouble. Chosen.
	Lasting = 30 * time.Second
	// Unanswered is how long a client must get no answer before somebody would notice: twice a lease's deadline.
	Unanswered = 20 * time.Second
	// StartWithoutStore is how long a new API server may dial etcd in vain. It exits after 20 s.
	StartWithoutStore = 15 * time.Second
)

// A frozen API server.
const (
	// Quick is how soon a request must be answered to prove that the server was running. Chosen.
	Quick = 100 * time.Millisecond
	// ShortestSilence is the least time without a sign of life that may be a stop.
	ShortestSilence = parser.SlowAfter / 2
	// LongSilence is a stop even if no request was caught in it. The longest healthy one in the recordings was 1.5 s.
	LongSilence = 5 * time.Second
	// Unsteady is how long before and after a stop the server's own timing is not trusted. Chosen.
	Unsteady = 10 * time.Second
	// SilentShare is the share of a wait for which a running server may show no sign of life. Chosen.
	SilentShare = 0.15
)

// etcd.
const (
	// LongWait is a wait that is trouble even if no log shows whom it hurt. etcd warns of a sync from the same length.
	LongWait = time.Second
	// LateHeartbeats is how many in a row show a slow disk. A pause gives one.
	LateHeartbeats = 5
	// Election is the longest that choosing a leader takes while there is a quorum: a few election timeouts of 1 s.
	Election = 5 * time.Second
	// MemberLoss is how long the other members' requests suffer from the loss of one: an election, and a timeout of 7 s.
	MemberLoss = 10 * time.Second
	// LargeListObjects is client-go's page size. A longer list was not paged.
	LargeListObjects = 500
	// LargeReadBytes is a read that takes long on a healthy etcd. Chosen.
	LargeReadBytes = 4 << 20
)

// Lining up a member's clock with the API servers'. All are chosen.
const (
	// SameWait is how much longer than etcd's own wait the request that it served may take.
	SameWait = 25 * time.Millisecond
	// MatchedWaits is how many waits of different lengths must show one offset.
	MatchedWaits = 4
	// LargestShift is the largest offset that is corrected, and LargestOffset the largest that is looked for.
	LargestShift  = Step + time.Second
	LargestOffset = time.Minute
)

// Leases and nodes.
const (
	// LeaseDeadline and LeaseDuration are client-go's defaults.
	LeaseDeadline = 10 * time.Second
	LeaseDuration = 15 * time.Second
	// RenewalGap is the longest pause between two tries of a renewal. Clients wait 2 s, and a fifth more at random.
	RenewalGap = 3 * time.Second
	// NodeSilence is more than a kubelet's 10 s between two heartbeats.
	NodeSilence = 12 * time.Second
	// LostNodesShare is the share of the nodes whose loss is more than a notice. Autoscalers remove a few all the time.
	LostNodesShare = 0.1
)

// Waves and floods. All are chosen.
const (
	// Refusals is how many 403s or denials of one client make a wave, within HarmWindow and over at least WaveTime.
	Refusals = 8
	WaveTime = 2 * time.Second
	// Unauthenticated is the same for 401s, of which healthy clusters have more. Three times as many are never background.
	Unauthenticated = 20
	// FloodRate is in requests a second, over two steps. It is three times client-go's default limit.
	FloodRate = 15
	// Surge is how many times its earlier rate, or share, a client must reach to have changed its behaviour.
	Surge = 3
	// FewestForSuspect is how many requests it takes for their client to be more than a victim.
	FewestForSuspect = 10
	// MassDeletion is how many objects one client must delete in one step.
	MassDeletion = 50
	// UnrecognisedRun is how many like errors, over at least HarmWindow, are an incident of unknown cause.
	UnrecognisedRun = 10
)
