package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// A table prints each line as soon as it is known.
type table struct{ w io.Writer }

func (t *table) header() {
	fmt.Fprintf(t.w, "%d cores of %s, %s of memory, load %s, %s\n", runtime.NumCPU(),
		procField("cpuinfo", `model name\s*: (.*)`), procField("meminfo", `MemTotal:\s*(.*)`), procField("loadavg", `(\S+)`), runtime.Version())
}

// begin starts the table of one kind of work.
func (t *table) begin(format string, args ...any) {
	fmt.Fprintf(t.w, "\n| %s | measured |\n|---|---|\n", fmt.Sprintf(format, args...))
}

func procField(file, pattern string) string {
	text, _ := os.ReadFile("/proc/" + file) // An unreadable file matches nothing.
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}

func (t *table) note(what, measured string) { fmt.Fprintf(t.w, "| %s | %s |\n", what, measured) }

func figure(value float64, unit string) string {
	format := "%.3g %s"
	if value >= 100 {
		format = "%.0f %s"
	}
	return strings.TrimSpace(fmt.Sprintf(format, value, unit))
}

func seconds(d time.Duration) string { return figure(d.Seconds(), "s") }

func ratio[N ~int | ~int64](a, b N) float64 { return float64(a) / float64(b) }
