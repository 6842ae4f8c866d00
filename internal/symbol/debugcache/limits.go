package debugcache

import (
	"os"
	"strconv"
	"time"
)

// A report waits for its downloads, so these are shorter than elfutils' defaults, which are 90 s and no limit.
const (
	defaultStall = 10 * time.Second
	defaultTotal = 5 * time.Minute
	// unlimited is longer than any run, and far from overflowing.
	unlimited = 10 * 365 * 24 * time.Hour
)

// Limits bound one download.
type Limits struct {
	// Stall is the longest that a server may send nothing.
	Stall time.Duration
	// Total is the longest that a download may take.
	Total time.Duration
	// Bytes is the size of the largest file to download, or 0 for any.
	Bytes int64
}

// LimitsFromEnv reads elfutils' variables, in which zero or less means no limit.
func LimitsFromEnv() Limits {
	bytes, _ := strconv.ParseInt(os.Getenv("DEBUGINFOD_MAXSIZE"), 10, 64) // What is not a number is no limit.
	return Limits{
		Stall: seconds("DEBUGINFOD_TIMEOUT", defaultStall),
		Total: seconds("DEBUGINFOD_MAXTIME", defaultTotal),
		Bytes: max(bytes, 0),
	}
}

func seconds(variable string, fallback time.Duration) time.Duration {
	switch n, err := strconv.ParseInt(os.Getenv(variable), 10, 32); {
	case err != nil:
		return fallback
	case n <= 0:
		return unlimited
	default:
		return time.Duration(n) * time.Second
	}
}
