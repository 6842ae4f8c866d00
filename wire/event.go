package wire

// An EventWord is the first word of the body of a RecordEvent.
type EventWord uint64

// Event returns one of the Event constants.
func (w EventWord) Event() uint64 { return uint64(w) >> EventShift }

// Stack returns the number of the event's stack, if it has one.
func (w EventWord) Stack() (number int, ok bool) { return StackWord(w).Number(), w&EventHasStack != 0 }
