package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
)

// checkInput looks for the ways in which an input loses lines before they reach an output.
func (c *checker) checkInput(input *agentconf.Section) {
	c.checkStorage(input)
	if threaded := input.Get("threaded"); threaded.On() {
		c.reportLoss(threaded.Place, "a threaded input holds lines in memory before they are stored, and a kill loses them", Mend{input, "Threaded", "Off"})
	}
	switch input.Plugin() {
	case "forward":
		const key = "storage.pause_on_chunks_overlimit"
		if pause := input.Get(key); pause.On() {
			c.reportLoss(pause.Place, "when forward pauses, it closes its connections and drops what is on its way", Mend{input, key, "Off"})
		}
	case "systemd":
		c.checkPosition(input, input.Get("read_from_tail").On())
	case "tail":
		c.checkTail(input)
	}
}

// storageMend returns the storage.path to advise, for a service that has none.
func (c *checker) storageMend() Mend {
	return Mend{c.agent.Service, "storage.path", "/var/lib/fluent-bit"}
}

func (c *checker) checkStorage(input *agentconf.Section) {
	service := c.agent.Service
	storage, path := input.Get("storage.type"), service.Get("storage.path")
	if storage.Missing() && service.Get("storage.inherit").On() {
		storage = service.Get("storage.type")
	}
	var mends []Mend
	if path.Missing() {
		mends = append(mends, c.storageMend())
	}
	switch {
	case !storage.Known():
	case !storage.Is("filesystem"):
		mends = slices.Insert(mends, 0, Mend{input, "storage.type", "filesystem"})
		c.reportLoss(input.Get("storage.type").Place, "lines wait in memory until they are flushed, and a kill loses them", mends...)
	case path.Missing():
		c.reportLoss(storage.Place, "storage.type filesystem has no directory", mends...)
	default:
		c.checkOutlastsPod(path, path.Value)
	}
}

// checkPosition looks at how an input knows where it had got to. One that starts at the end would otherwise skip lines.
func (c *checker) checkPosition(input *agentconf.Section, startsAtEnd bool) {
	db := input.Get("db")
	dir := cmp.Or(c.agent.Service.Get("storage.path").Value, c.storageMend().Value)
	file := filepath.Join(dir, fmt.Sprintf("%s-%d.db", input.Plugin(), slices.Index(c.agent.Inputs, input)))
	switch {
	case !db.Missing():
		c.checkOutlastsPod(db, filepath.Dir(db.Value))
	case startsAtEnd:
		c.reportLoss(input.Place, "without DB, a restart or a reload skips the lines that were written meanwhile", Mend{input, "DB", file})
	default:
		c.report(Warning, input.Place, "without DB, a restart or a reload reads every line again; set DB %s", file)
	}
}

func (c *checker) checkTail(tail *agentconf.Section) {
	fromHead := tail.Get("read_from_head")
	startsAtEnd := fromHead.Known() && !fromHead.On()
	c.checkPosition(tail, startsAtEnd)
	if startsAtEnd {
		c.reportLoss(fromHead.Place, "a log that appears while the agent is down is read from its end", Mend{tail, "Read_From_Head", "On"})
	}
	const defaultRefresh, longestRefresh = "60", 10
	refresh := tail.Get("refresh_interval")
	if seconds, _ := strconv.Atoi(cmp.Or(refresh.Value, defaultRefresh)); seconds > longestRefresh && refresh.Known() {
		c.reportLoss(refresh.Place, fmt.Sprintf("a new file can go unseen for %d s, and is lost if it is rotated sooner", seconds), Mend{tail, "Refresh_Interval", "5"})
	}
	if older := tail.Get("ignore_older"); !older.Is("", "0") {
		c.reportLoss(older.Place, "after a longer stop than Ignore_Older, the last lines of a container that has ended are never read", Mend{tail, "Ignore_Older", "0"})
	}
	if exit := tail.Get("exit_on_eof"); exit.On() {
		c.reportLoss(exit.Place, "Exit_On_Eof ends the agent whether or not all lines have been flushed", Mend{tail, "Exit_On_Eof", "Off"})
	}
	c.checkLongLines(tail)
	c.checkFilesAreToldApart(tail)
}

func (c *checker) checkLongLines(tail *agentconf.Section) {
	const defaultLimit, roomyLimit = "32k", 1_000_000
	skip, limit := tail.Get("skip_long_lines"), tail.Get("buffer_max_size")
	size := cmp.Or(limit.Value, defaultLimit)
	if skip.Known() && !skip.On() && !tail.Get("truncate_long_lines").On() {
		c.reportLoss(skip.Place, "at a line over Buffer_Max_Size, tail gives up the rest of its file", Mend{tail, "Skip_Long_Lines", "On"})
	}
	if limit.Known() && bytesOf(size) < roomyLimit {
		c.reportLoss(limit.Place, "lines over "+size+" are lost, and errors and audit records can be longer", Mend{tail, "Buffer_Max_Size", "8M"})
	}
}

var sizeWithUnit = regexp.MustCompile(`^([\d.]+)([KMG]?)`)

// bytesOf reads a size such as 32k or 8MB. Fluent Bit's units are powers of 1,000.
func bytesOf(size string) float64 {
	parts := sizeWithUnit.FindStringSubmatch(strings.ToUpper(size))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // 0 is the careful guess
	return number * map[string]float64{"": 1, "K": 1e3, "M": 1e6, "G": 1e9}[parts[2]]
}

func (c *checker) checkFilesAreToldApart(tail *agentconf.Section) {
	tag := tail.Get("tag")
	severalFiles := strings.ContainsAny(tail.Get("path").Value, "*?[,")
	if severalFiles && tag.Known() && !strings.ContainsAny(tag.Value, "*<") && tail.Get("path_key").Value == "" {
		c.report(Warning, tag.Place, "all files of this input count as one log, so their entries can be mixed up; end Tag with .*, or set Path_Key path")
	}
}
