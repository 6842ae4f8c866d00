package model

import (
	"cmp"
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/units"
)

// Noun counts the defects of this kind, as in "2 double frees".
func (k DefectKind) Noun() string {
	switch k {
	case UseAfterFree:
		return "use-after-free error"
	case Overflow, Underflow:
		return "heap " + string(k)
	case OpenDescriptor:
		return "open descriptor"
	case LostMapping:
		return "lost mapping"
	case UnjoinedThread:
		return "unjoined thread"
	}
	return strings.ReplaceAll(string(k), "-", " ")
}

// Describe implements [Finding].
func (d *Defect) Describe(w Wording) Description {
	title := d.title()
	if d.Check().IsMisuse() && d.Count > 1 {
		title += ", " + units.Plural(d.Count, "time")
	}
	description := Description{Title: title, Details: d.descriptorLines()}
	if w.Medium == InCI {
		description.Title = capitalised(strings.TrimSuffix(d.Kind.Noun(), " error")) + " in " + w.Function
		description.Message = capitalised(title) + ", in " + w.Function + "."
		if d.Noticed != "" {
			description.Message = capitalised(title) + ". The block was allocated in " + w.Function + "."
		} else if d.IsAtInjection() {
			description.Title = capitalised(d.Kind.Noun()) + " after a failed allocation in " + w.Function
			description.Message = capitalised(title) + "."
		}
	}
	if d.Space != "" {
		description.Details = append(description.Details, fmt.Sprintf("an object of the space %q", d.Space))
	}
	return description
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func (d *Defect) title() string {
	switch d.Kind {
	case DoubleFree:
		return "double free of " + d.block()
	case InvalidFree:
		if len(d.AllocatedStack) > 0 {
			return "invalid free of an address " + d.position()
		}
		if d.OnStack {
			return "invalid free of an address on the stack"
		}
		if d.Variable != "" {
			return "invalid free of the static variable " + d.Variable
		}
		return fmt.Sprintf("invalid free of %s, which is not a live block", d.Address)
	case MismatchedFree:
		return "mismatched free: " + d.mismatch()
	case OpenDescriptor:
		if d.InUse {
			return units.Plural(d.Count, "descriptor") + " open"
		}
		return units.Plural(d.Count, "descriptor") + " left open"
	case LostMapping:
		return units.Size(d.Bytes) + " in " + units.Plural(d.Count, "lost mapping")
	case UnjoinedThread:
		return units.Plural(d.Count, "thread") + " neither joined nor detached"
	case WildAccess:
		return fmt.Sprintf("wild %s at %s, which is near no block", d.access(), d.Address)
	case Crash:
		return "crash: " + SignalName(d.Signal) + d.fault()
	case Hang:
		return fmt.Sprintf("hang: still running after %.1f s", d.Seconds)
	case UseAfterFree:
		return "use after free: " + d.access() + ", " + d.position()
	}
	return d.Kind.Noun() + ": " + d.access() + ", " + d.position()
}

// SignalName gives "SIGKILL".
func SignalName(signal int) string {
	return cmp.Or(unix.SignalName(syscall.Signal(signal)), fmt.Sprintf("SIG%d", signal))
}

// hasFault reports whether the address of a crash is known. A signal that was sent has none.
func (d *Defect) hasFault() bool { return d.Address != 0 || d.Access != "" }

// IsAtNull reports whether a crash came from a null pointer, or from a member or an element of what that points to.
func (d *Defect) IsAtNull() bool {
	const lowestMapping = 64 << 10 // The usual vm.mmap_min_addr.
	return d.hasFault() && d.Address < lowestMapping
}

// fault gives ", write at 0x8, a null pointer".
func (d *Defect) fault() string {
	if !d.hasFault() {
		return ""
	}
	fault := ", " + d.access() + " at " + d.Address.String()
	if d.IsAtNull() {
		fault += ", a null pointer"
	}
	return fault
}

// block gives "a block of 24 B".
func (d *Defect) block() string {
	if d.Bytes == 0 && len(d.AllocatedStack) == 0 {
		return "a block"
	}
	return "a block of " + units.Size(d.Bytes)
}

// access gives "write of 4 B".
func (d *Defect) access() string {
	access := cmp.Or(d.Access, "access")
	if d.AccessBytes > 0 {
		access += " of " + units.Size(d.AccessBytes)
	}
	return access
}

// position gives "8 B after a block of 24 B".
func (d *Defect) position() string {
	switch offset := uint64(d.Offset); {
	case d.Offset < 0:
		return units.Size(-offset) + " before " + d.block()
	case offset == 0 && d.Bytes > 0:
		return "at the start of " + d.block()
	case offset < d.Bytes:
		return units.Size(offset) + " into " + d.block()
	case offset == d.Bytes:
		return "just after " + d.block()
	}
	return units.Size(uint64(d.Offset)-d.Bytes) + " after " + d.block()
}

// IsWrongSize reports whether a mismatched free is of the right family, and only gave the wrong size.
func (d *Defect) IsWrongSize() bool {
	return d.AccessBytes != 0 && d.AccessBytes != d.Bytes && Releaser(d.AllocatedStack) == CalledFunction(d.Stack)
}

func (d *Defect) mismatch() string {
	if d.IsWrongSize() {
		return fmt.Sprintf("%s was given the size %s for %s", CalledFunction(d.Stack), units.Size(d.AccessBytes), d.block())
	}
	return fmt.Sprintf("%s of %s from %s", CalledFunction(d.Stack), d.block(), CalledFunction(d.AllocatedStack))
}

// CalledFunction names the first frame of a stack as the source does, such as "free" or "delete[]".
func CalledFunction(stack []Frame) string {
	if len(stack) == 0 || stack[0].Function == "" {
		return "an unknown function"
	}
	return strings.TrimPrefix(funcname.Brief(stack[0].Function), "operator ")
}

// Releaser names the function that releases the blocks of an allocation stack.
func Releaser(allocation []Frame) string {
	if brackets, isNew := strings.CutPrefix(CalledFunction(allocation), "new"); isNew {
		return "delete" + brackets
	}
	return "free"
}

// descriptorLines says what the first few descriptors are. Neighbours that are open on the same thing share a line.
func (d *Defect) descriptorLines() (lines []string) {
	const maxLines, maxNumbers = 3, 5
	rest, shown := d.Descriptors, uint64(0)
	for len(rest) > 0 && len(lines) < maxLines {
		first := rest[0]
		var numbers []string
		for len(rest) > 0 && rest[0].Type == first.Type && rest[0].Target == first.Target {
			numbers, rest = append(numbers, fmt.Sprint(rest[0].Number)), rest[1:]
		}
		numbers = numbers[:min(len(numbers), maxNumbers)]
		shown += uint64(len(numbers))
		lines = append(lines, strings.TrimSpace("fd "+strings.Join(numbers, ", ")+": "+first.Type+" "+first.Target))
	}
	if lines != nil && shown < d.Count {
		lines = append(lines, "and "+units.Count(d.Count-shown)+" more")
	}
	return lines
}
