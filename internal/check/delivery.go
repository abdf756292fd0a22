package check

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

// checkDelivery looks at the settings that decide how Fluent Bit calls the output.
func (c *checker) checkDelivery(out *output) {
	if retries := out.Get("retry_limit"); retries.Known() && !retries.Is("no_limits", "false", "off") {
		c.reportLoss(retries.Place, "Fluent Bit deletes a chunk when its retries are used up, by default after one", Mend{out.Section, "Retry_Limit", "no_limits"})
	}
	if limit := out.Get("storage.total_limit_size"); limit.Value != "" && !limit.Off() {
		c.report(Fault, limit.Place, "past storage.total_limit_size, Fluent Bit deletes the oldest chunks that wait for this output; remove it, and bound the disk with queue_limit")
	}
	c.checkStateDir(out)
	c.checkStateIsApart(out)
	c.checkWorkers(out)
}

func (c *checker) checkStateDir(out *output) {
	switch state := out.option("state_dir"); {
	case !state.Missing():
		c.checkOutlastsPod(state, state.Value)
	case !out.options.WantsQueue():
		c.reportLoss(out.Place, "without state_dir, a kill loses the half entries held between flushes", Mend{out.Section, "state_dir", statedir.Root()})
	default:
		if err := statedir.CheckRoot(); err != nil {
			c.report(Fault, out.Place, "there is no queue, so an outage or a kill can lose lines: %v; or set state_dir to a directory that outlasts the agent", err)
		}
	}
}

// checkOutlastsPod looks only from inside a pod. Elsewhere, this filesystem need not be the agent's.
func (c *checker) checkOutlastsPod(setting agentconf.Setting, dir string) {
	if _, inPod := c.Environment("KUBERNETES_SERVICE_HOST"); !inPod || !setting.Known() {
		return
	}
	if err := c.CheckLasting(dir); err != nil {
		c.report(Fault, setting.Place, "lines can be lost with what is in %s: %v", setting.Key, err)
	}
}

// checkStateIsApart knows that Fluent Bit opens every file in each folder of storage.path as a chunk, unless the folder is hidden.
func (c *checker) checkStateIsApart(out *output) {
	state, storage := out.option("state_dir"), c.agent.Service.Get("storage.path")
	if state.Value == "" || storage.Value == "" || !state.Known() || !storage.Known() {
		return
	}
	dir, root := filepath.Clean(state.Value), filepath.Clean(storage.Value)
	if dir == root || filepath.Dir(dir) == root && !strings.HasPrefix(filepath.Base(dir), ".") {
		c.report(Fault, state.Place, "Fluent Bit would take the files in state_dir for chunks of its storage.path; use another place, such as %s", filepath.Join(root, ".klogtrace"))
	}
}

// waitsForTarget reports whether the queue is turned off, so that a flush lasts as long as its sending does.
func (out *output) waitsForTarget() bool {
	return out.sendsOverNetwork() && out.options.QueueLimit == 0
}

func (c *checker) checkWorkers(out *output) {
	setting := out.Get("workers")
	workers, _ := strconv.Atoi(setting.Value) // for Fluent Bit too, what is no number is 0
	reloads := c.agent.Service.Get("hot_reload").On()
	switch {
	case workers > 0 && reloads:
		c.report(Fault, setting.Place, "Fluent Bit crashes within a few hot reloads when a Go output has workers; remove Workers, or turn Hot_Reload off")
	case workers > 1:
		c.report(Fault, setting.Place, "several workers flush chunks out of order, which breaks up traces; remove Workers")
	case workers == 1 && !out.waitsForTarget():
		c.report(Warning, setting.Place, "this output needs no worker, and one crashes a Fluent Bit that is started with --enable-hot-reload; remove Workers")
	case workers == 0 && out.waitsForTarget():
		c.report(Fault, setting.Place, "without a queue or a worker, a slow target holds up all of Fluent Bit; set a queue_limit above 0")
	}
}
