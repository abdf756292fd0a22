package carry

// mostUnsavedChunks keeps each write to the state file small.
const mostUnsavedChunks = 32

// changes is what the state file lacks, beside the fragments and events that are not marked as saved.
type changes struct {
	dropped []uint64 // the serials of saved fragments and events that are gone
	chunks  []*Chunk
	// urgent says that a restart before the next save could lose or repeat something.
	urgent     bool
	lastSerial uint64
}

func (c *changes) nextSerial() uint64 {
	c.lastSerial++
	return c.lastSerial
}

func (c *changes) drop(serial uint64) {
	c.dropped = append(c.dropped, serial)
	c.urgent = true
}

// addChunk notes a chunk. One that carried nothing matters only to later
// fragments: replayed, it could pass for their rest. So it can wait for the next save.
func (c *changes) addChunk(chunk *Chunk) {
	c.chunks = append(c.chunks, chunk)
	if chunk.Carried || len(c.chunks) >= mostUnsavedChunks {
		c.urgent = true
	}
}

// Dirty reports whether the changes since Saved must be written now.
func (c *Carry) Dirty() bool { return c.changes.urgent || c.Summaries.HasChanged() }

// Saved notes that every change so far is in the state file, or that there is no such file.
func (c *Carry) Saved() {
	c.changes = changes{lastSerial: c.changes.lastSerial}
	c.Summaries.MarkSaved()
	// New fragments are at the back.
	for element := c.byAge.Back(); element != nil && !element.Value.(*fragment).saved; element = element.Prev() {
		element.Value.(*fragment).saved = true
	}
	for _, closed := range c.events {
		closed.saved = true
	}
}
