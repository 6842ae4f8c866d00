package testenv

import (
	"flag"
	"os"
	"testing"
)

// Seeded is the TestMain of a package with property tests. Every run tries the same cases, unless the command line
// asks for others, as in `go test ./internal/ledger/heap -rapid.seed=0 -rapid.checks=100000`.
func Seeded(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
