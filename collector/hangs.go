package collector

import "time"

// NoteHangs is for a run that has passed its time limit, and is about to be killed.
func (t *Tree) NoteHangs(limit time.Duration) {}
