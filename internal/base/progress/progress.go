// Package progress shows, on a terminal only, that work which has already taken a second is still going on.
package progress

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	delay     = time.Second
	refresh   = 200 * time.Millisecond
	clearLine = "\r\x1b[K"
)

// A Display is one line of a terminal, which shows one task at a time. A nil Display shows nothing.
type Display struct {
	terminal *os.File

	mu    sync.Mutex // Guards shown, the terminal's line, and the ended field of every task.
	shown *Task
}

// On returns a display if the file is a terminal, and otherwise nil.
func On(file *os.File) *Display {
	if !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &Display{terminal: file}
}

// write drops the text if the terminal is stopped, as by Ctrl-S, because a program may be waiting for the task.
func (d *Display) write(text string) {
	if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(d.terminal.Fd()), Events: unix.POLLOUT}}, 0); ready > 0 {
		_, _ = d.terminal.WriteString(text)
	}
}

// A Task is a piece of work. A nil Task does nothing.
type Task struct {
	display *Display
	// text returns what follows "memtrack: ".
	text    func() string
	percent atomic.Int32
	ended   bool
}

// Start begins a task. The label must be printable.
func (d *Display) Start(label string) *Task {
	if d == nil {
		return nil
	}
	t := &Task{display: d}
	t.text = func() string { return fmt.Sprintf("%s, %d%%", label, t.percent.Load()) }
	time.AfterFunc(delay, t.draw)
	return t
}

// Show begins a task that words its own progress. Another goroutine calls text, whose result must be printable.
func (d *Display) Show(text func() string) *Task {
	if d == nil {
		return nil
	}
	t := &Task{display: d, text: text}
	time.AfterFunc(delay, t.draw)
	return t
}

// Update says how far the task has come.
func (t *Task) Update(done, total int) {
	if t != nil && total > 0 {
		t.percent.Store(int32(100 * done / total))
	}
}

func (t *Task) draw() {
	d := t.display
	d.mu.Lock()
	defer d.mu.Unlock()
	if t.ended {
		return
	}
	if d.shown == nil || d.shown == t {
		d.shown = t
		d.write(clearLine + "memtrack: " + t.text())
	}
	time.AfterFunc(refresh, t.draw)
}

// End removes the task's line.
func (t *Task) End() {
	if t == nil {
		return
	}
	d := t.display
	d.mu.Lock()
	defer d.mu.Unlock()
	t.ended = true
	if d.shown == t {
		d.shown = nil
		d.write(clearLine)
	}
}
