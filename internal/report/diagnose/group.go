package diagnose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// An episode is findings that overlap, or nearly do.
	episodeGap    = time.Second
	episodeLength = 30 * time.Second // a longer one is cut, so that a peak stands out
	// A burst is episodes of like weight that follow each other within burstGap.
	burstGap = 2 * time.Minute
	// likeWeight is the least intensity of an episode in a burst, as a share of the greatest.
	likeWeight    = 0.1
	fewestInBurst = 3
)

// A group is the findings of one incident, in order of their starts.
type group struct {
	findings  []*finding
	scattered bool
}

// harm is mostly that of the worst few minutes, so that a day of mild slowness
// does not outrank a short outage. Scattered findings count for their worst moment alone.
func (g group) harm() float64 {
	const fewMinutes, weightOfLength = 5 * time.Minute, 0.25
	worstOf := func(gap, length time.Duration) (worst float64) {
		for _, part := range chains(g.findings, spanOfFinding, gap, length) {
			worst = max(worst, harmOfAll(part))
		}
		return worst
	}
	if g.scattered {
		return worstOf(episodeGap, episodeLength)
	}
	worst := worstOf(fewMinutes, fewMinutes)
	return math.Pow(worst, 1-weightOfLength) * math.Pow(harmOfAll(g.findings), weightOfLength)
}

// A matter is what the findings of one incident have in common.
type matter struct {
	cause   Cause
	subject string
}

// matterOf keeps webhooks, API groups and objects apart. Other subjects are details of one trouble.
func matterOf(f *finding) matter {
	if f.cause == AdmissionWebhook || f.cause == Conflicts {
		return matter{f.cause, f.subject}
	}
	return matter{f.cause, groupIn(f.cause, f.subject)}
}

// groupFindings divides the findings of each matter into bursts, and one group of those that are scattered.
func groupFindings(findings []*finding) (groups []group) {
	nameWebhooks(findings)
	byMatter := groupBy(findings, matterOf)
	inOrder := func(a, b matter) int { return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(a.subject, b.subject)) }
	for _, m := range slices.SortedFunc(maps.Keys(byMatter), inOrder) {
		var scattered []*finding
		for _, run := range runsOf(byMatter[m]) {
			burst, bystanders := splitByServer(run, byMatter[m])
			if isBurst(burst) {
				groups = append(groups, group{findings: burst})
			} else {
				scattered = append(scattered, burst...)
			}
			scattered = append(scattered, bystanders...)
		}
		if scattered != nil {
			slices.SortFunc(scattered, (*finding).compare)
			groups = append(groups, group{scattered, true})
		}
	}
	return groups
}

// nameWebhooks gives a finding that names no webhook the name of the only one in trouble at the time.
func nameWebhooks(findings []*finding) {
	admission := only(findings, func(f *finding) bool { return f.cause == AdmissionWebhook })
	for _, episode := range chains(admission, spanOfFinding, episodeGap, episodeLength) {
		byName := groupBy(episode, func(f *finding) string { return f.subject })
		unnamed := byName[""]
		delete(byName, "")
		if len(byName) != 1 {
			continue
		}
		for name := range byName {
			for _, f := range unnamed {
				f.subject = name
			}
		}
	}
}

func hurts(f *finding) bool { return f.isError() && (f.sign == nil || !f.sign.harmless) }

func isBurst(findings []*finding) bool {
	return len(findings) >= fewestInBurst || slices.ContainsFunc(findings, hurts)
}

type episode struct {
	Span
	findings  []*finding
	intensity float64
	taken     bool
}

// runsOf starts from the most intense episode, and takes in those around it
// for as long as they are of like weight. Then it goes on with the next that is left.
func runsOf(findings []*finding) (runs [][]*finding) {
	const shortest = 10 * time.Second // or a lone failure would be infinitely intense
	var episodes []episode
	var byIntensity []int
	for i, chain := range chains(findings, spanOfFinding, episodeGap, episodeLength) {
		span := spanOfAll(chain)
		episodes = append(episodes, episode{Span: span, findings: chain, intensity: harmOfAll(chain) / max(span.Duration(), shortest).Seconds()})
		byIntensity = append(byIntensity, i)
	}
	slices.SortStableFunc(byIntensity, func(a, b int) int { return cmp.Compare(episodes[b].intensity, episodes[a].intensity) })
	for _, peak := range byIntensity {
		if episodes[peak].taken {
			continue
		}
		var run []*finding
		first, last := fringe(episodes, reach(episodes, peak, -1), -1), fringe(episodes, reach(episodes, peak, +1), +1)
		for i := first; i <= last; i++ {
			episodes[i].taken = true
			run = append(run, episodes[i].findings...)
		}
		runs = append(runs, run)
	}
	return runs
}

// reach returns the furthest episode, in one direction, that belongs with a peak.
func reach(episodes []episode, peak, direction int) int {
	furthest := peak
	for i := peak + direction; 0 <= i && i < len(episodes) && !episodes[i].taken; i += direction {
		if !episodes[i].touches(episodes[furthest].widened(burstGap)) {
			break
		}
		// An error is never background, however little it weighs.
		if episodes[i].intensity >= likeWeight*episodes[peak].intensity || slices.ContainsFunc(episodes[i].findings, isFailure) {
			furthest = i
		}
	}
	return furthest
}

// fringe moves the edge of a run past the lighter trouble with which it began or died away.
// Trouble that goes on for more than burstGap beyond the edge is background, and stays out.
func fringe(episodes []episode, edge, direction int) int {
	furthest, furthestError, findings := edge, edge, 0
	for i := edge + direction; 0 <= i && i < len(episodes) && !episodes[i].taken; i += direction {
		if !episodes[i].touches(episodes[furthest].widened(burstGap)) {
			break
		}
		if !episodes[i].touches(episodes[edge].widened(burstGap)) {
			return edge
		}
		furthest = i
		findings += len(episodes[i].findings)
		if slices.ContainsFunc(episodes[i].findings, hurts) {
			furthestError = i
		}
	}
	// Slow requests may move the end. Only an error moves the start.
	if direction > 0 && findings >= fewestInBurst {
		return furthest
	}
	return furthestError
}

func isFailure(f *finding) bool { return f.request != nil && f.request.Failed }

// splitByServer sets apart the findings on servers that had little of the trouble, or no more than before.
func splitByServer(run, all []*finding) (affected, bystanders []*finding) {
	const lookBack, worse = 10 * time.Minute, 2
	span, total := spanOfAll(run), harmOfAll(run)
	byServer := groupBy(run, func(f *finding) string { return f.server })
	if len(byServer) == 1 {
		return run, nil
	}
	earlier := between(all, endingAt(span.Start.Add(-time.Nanosecond), lookBack), func(f *finding) time.Time { return f.Start })
	before := groupBy(earlier, func(f *finding) string { return f.server })
	isAffected := make(map[string]bool)
	for server, own := range byServer {
		harm := harmOfAll(own)
		usual := harmOfAll(before[server]) * span.Duration().Seconds() / lookBack.Seconds()
		notable := isBurst(own) || harm >= likeWeight*total
		// The worst server has at least an even share.
		isAffected[server] = notable && harm > worse*usual || harm*float64(len(byServer)) >= total
	}
	for _, f := range run {
		if isAffected[f.server] {
			affected = append(affected, f)
		} else {
			bystanders = append(bystanders, f)
		}
	}
	return affected, bystanders
}
