package main

import (
	"memtrack/cmd/collect/internal/page"
	"memtrack/internal/report"
)

func init() { report.WriteHTML = page.Write }
