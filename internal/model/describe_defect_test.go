package model

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheWordsOfCrashesAndHangs(t *testing.T) {
	const fault = int(syscall.SIGSEGV)
	for want, d := range map[string]Defect{
		"crash: SIGSEGV, write at 0x8, a null pointer": {Kind: Crash, Signal: fault, Access: "write", Address: 8},
		"crash: SIGSEGV, read at 0x0, a null pointer":  {Kind: Crash, Signal: fault, Access: "read"},
		"crash: SIGSEGV, access at 0x10000":            {Kind: Crash, Signal: fault, Address: 0x10000},
		"crash: SIGFPE":                                {Kind: Crash, Signal: int(syscall.SIGFPE)},
		"hang: still running after 3.1 s":              {Kind: Hang, Seconds: 3.14},
	} {
		assert.Equal(t, want, d.Describe(Wording{}).Title)
	}
}
