package metrics

// What becomes of the events in state_dir.
var (
	Lost = plain(counter, "klogtrace_lost_events_total",
		"Events that were in state_dir and are gone: their file was damaged, or they were refused or parked and gave way to others.", "reason")
	RejectedBytes = plain(gauge, "klogtrace_rejected_bytes", "Disk space that refused events take.")
	LaneAge       = plain(gauge, "klogtrace_queue_lane_age_seconds", "How long the oldest event of a lane has been in the queue.", "lane")
)
