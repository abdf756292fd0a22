package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// A progress keeps one line of a terminal up to date. The zero value shows nothing.
type progress struct {
	terminal io.Writer
	shown    int // bytes
	next     time.Time
}

func progressOn(f *os.File) progress {
	if !term.IsTerminal(int(f.Fd())) {
		return progress{}
	}
	return progress{terminal: f}
}

func (p *progress) show(at input.Progress) {
	if p.terminal == nil || time.Now().Before(p.next) {
		return
	}
	read := fmt.Sprintf("%.0f%%", 100*at.Share)
	if at.Size > 0 {
		read += fmt.Sprintf(" of %.1f MB", float64(at.Size)/1e6)
	} else if at.Bytes > 0 {
		read = fmt.Sprintf("%.1f MB", float64(at.Bytes)/1e6)
	}
	p.clear()
	line := fmt.Sprintf("%.30s: %s, %d events", terminal.Safe(filepath.Base(at.Name)), read, at.Events)
	p.shown, _ = io.WriteString(p.terminal, line)
	p.next = time.Now().Add(200 * time.Millisecond)
}

// clear uses no escape sequence, as a console of Windows may print those as they are.
func (p *progress) clear() {
	if p.shown > 0 {
		_, _ = fmt.Fprintf(p.terminal, "\r%*s\r", p.shown, "")
		p.shown = 0
	}
}
