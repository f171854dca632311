package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	eraseLine      = "\r\x1b[K"
	redrawInterval = 100 * time.Millisecond
)

// progressLine is one line on a terminal that is drawn over as work goes on.
type progressLine struct {
	mu      sync.Mutex
	out     io.Writer
	last    time.Time
	isDrawn bool
}

// newProgressLine returns nil when standard error is no terminal.
func (p Process) newProgressLine() *progressLine {
	if !p.isTerminal(p.Stderr) {
		return nil
	}
	return &progressLine{out: p.Stderr, last: time.Now()}
}

func (p Process) isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && p.getenv("TERM") != "dumb"
}

func (l *progressLine) show(stage string, done, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last) >= redrawInterval {
		l.last, l.isDrawn = time.Now(), true
		_, _ = fmt.Fprintf(l.out, "%s%s %d of %d", eraseLine, stage, done, total)
	}
}

func (l *progressLine) clear() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isDrawn {
		l.isDrawn = false
		_, _ = io.WriteString(l.out, eraseLine)
	}
}
