package top

import (
	"errors"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// Interact takes over the terminal until the user leaves.
func Interact(c Config) error {
	h, processes, err := c.firstLook()
	if err != nil {
		return err
	}
	s := &screen{Config: c, heap: h, processes: processes, colour: os.Getenv("NO_COLOR") == ""}
	if h != nil {
		s.watched = h.process.PID
	}
	s.arrange()
	_, err = tea.NewProgram(s).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// A screen is the state of the terminal view.
type screen struct {
	Config
	colour        bool
	width, height int

	// watched is the pid whose sites are shown, or 0 for the list of processes. heap is nil until its first answer.
	watched   int
	heap      *heap
	processes []model.Process
	// lastErr is the error of the latest request, if it failed. The screen goes on showing the answer before it.
	lastErr error
	// round goes up when the user pauses or turns to another process. Timers and answers of an older round are ignored.
	round  int
	paused bool

	order order
	rows  []row
	// The cursor stays on the first line until the user moves it. From then on it follows chosen, a row's key or a pid.
	cursor, scroll int
	chosen         any
	// stack is the index of the shown stack in the chosen row. If zoomed is set it fills the screen, starting at the line
	// stackScroll.
	stack, stackScroll int
	zoomed             bool
}

type (
	due    struct{ round int }
	answer struct {
		round int
		run   *model.Run
		err   error
	}
)

func (s *screen) Init() tea.Cmd { return s.wait() }

func (s *screen) wait() tea.Cmd {
	round := s.round
	return tea.Tick(s.Interval, func(time.Time) tea.Msg { return due{round} })
}

func (s *screen) look() tea.Cmd {
	round, pid := s.round, s.watched
	return func() tea.Msg {
		run, err := s.askAgain(pid)
		return answer{round, run, err}
	}
}

func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = message.Width, message.Height
	case tea.KeyPressMsg:
		next = s.press(message.String())
	case due:
		if message.round == s.round {
			next = s.look()
		}
	case answer:
		if message.round == s.round {
			next = s.take(message)
		}
	}
	s.arrange()
	return s, next
}

func (s *screen) take(a answer) tea.Cmd {
	s.lastErr = a.err
	switch {
	case a.err != nil && s.watched == 0:
		s.processes = nil
	case errors.Is(a.err, errEnded):
		return nil
	case a.err != nil:
	case s.watched == 0:
		s.processes = largestFirst(a.run)
	default:
		if s.heap == nil {
			s.heap = &heap{}
		}
		s.heap.update(a.run)
	}
	return s.wait()
}

// watch switches to a process, or to the list of processes if pid is 0.
func (s *screen) watch(pid int) tea.Cmd {
	s.chosen = nil
	if pid == 0 {
		s.chosen = s.watched
	}
	s.watched, s.paused = pid, false
	s.heap, s.lastErr = nil, nil
	s.cursor, s.stack = 0, 0
	s.round++
	return s.look()
}

func (s *screen) press(key string) tea.Cmd {
	page := max(1, s.layout().list-1)
	steps := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "home": -1 << 30, "end": 1 << 30,
	}
	if step, moves := steps[key]; moves {
		s.move(step)
	}
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "ctrl+l":
		return tea.ClearScreen
	case "space":
		s.round++
		s.paused = !s.paused
		if !s.paused {
			return s.look()
		}
	case "enter":
		if s.watched == 0 && len(s.processes) > 0 {
			return s.watch(s.processes[s.cursor].PID)
		}
		s.move(0)
		s.zoomed, s.stackScroll = !s.zoomed && len(s.rows) > 0, 0
	case "esc", "p":
		if s.zoomed {
			s.zoomed = false
		} else if s.watched != 0 {
			return s.watch(0)
		}
	}
	if s.heap != nil {
		s.pressOnSites(key)
	}
	return nil
}

func (s *screen) pressOnSites(key string) {
	sortBy := func(by order) { s.order, s.chosen, s.cursor, s.stack = by, nil, 0, 0 }
	switch key {
	case "s", "tab":
		sortBy((s.order + 1) % orders)
	case "l":
		sortBy(byLive)
	case "g":
		sortBy(byGrowth)
	case "b":
		sortBy(byBlocks)
	case "a":
		sortBy(byAllocations)
	case "+", "=":
		s.heap.setCallers(min(s.heap.callers+1, model.MaxCallers))
	case "-":
		s.heap.setCallers(max(s.heap.callers-1, 0))
	case "right":
		s.stack, s.stackScroll = s.stack+1, 0
	case "left":
		s.stack, s.stackScroll = s.stack-1, 0
	}
}

// keys identifies each line of the list.
func (s *screen) keys() []any {
	keys := lists.Map(s.rows, func(r row) any { return r.Key })
	for i := 0; s.watched == 0 && i < len(s.processes); i++ {
		keys = append(keys, s.processes[i].PID)
	}
	return keys
}

func (s *screen) move(step int) {
	if keys := s.keys(); s.zoomed {
		s.stackScroll += step
	} else if len(keys) > 0 {
		s.cursor = clamp(s.cursor+step, len(keys))
		s.chosen = keys[s.cursor]
		if step != 0 {
			s.stack = 0
		}
	}
}

// arrange sorts the rows, and brings the cursor and the scroll positions back into range.
func (s *screen) arrange() {
	s.rows = nil
	if s.heap != nil {
		s.rows = s.heap.sorted(s.order)
	}
	keys := s.keys()
	if at := slices.Index(keys, s.chosen); at >= 0 {
		s.cursor = at
	}
	s.cursor = clamp(s.cursor, len(keys))
	s.zoomed = s.zoomed && len(s.rows) > 0
	if len(s.rows) > 0 {
		s.stack = clamp(s.stack, len(s.rows[s.cursor].Stacks))
	}
	room := s.layout()
	s.scroll = clamp(max(min(s.scroll, s.cursor), s.cursor-room.list+1), len(keys)-room.list+1)
	if s.zoomed {
		s.stackScroll = clamp(s.stackScroll, len(s.stackLines())-room.stack+1)
	}
}

// clamp returns the nearest index in a list of that length, or 0 if it is empty.
func clamp(index, length int) int { return max(0, min(index, length-1)) }
