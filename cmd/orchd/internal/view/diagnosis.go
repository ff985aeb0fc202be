package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A CheckResult is how a check of `orchd doctor` ended.
type CheckResult string

// The results. A warning stops no update.
const (
	CheckPassed CheckResult = "ok"
	CheckWarned CheckResult = "warning"
	CheckFailed CheckResult = "failed"
)

// A Check is one finding of `orchd doctor`.
type Check struct {
	Name   string      `json:"name"`
	Result CheckResult `json:"result"`
	Detail string      `json:"detail"`
}

// A Diagnosis is all of them.
type Diagnosis struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`

	failed, warned int
}

// NewDiagnosis sums the checks up.
func NewDiagnosis(checks []Check, mask func(string) string) (d Diagnosis) {
	for _, check := range checks {
		check.Detail = mask(strings.TrimSpace(check.Detail))
		d.Checks = append(d.Checks, check)
		switch check.Result {
		case CheckFailed:
			d.failed++
		case CheckWarned:
			d.warned++
		}
	}
	d.OK = d.failed == 0
	return d
}

// WriteDiagnosis prints a line for each check, and the verdict.
func WriteDiagnosis(w io.Writer, style Style, d Diagnosis) {
	w = style.guard(w)
	const nameWidth = 12
	colors := map[CheckResult]ansi.Style{CheckPassed: green, CheckWarned: yellow, CheckFailed: red}
	margin := strings.Repeat(" ", len(CheckWarned)+nameWidth+4)
	for _, check := range d.Checks {
		lead := style.paint(colors[check.Result], pad(string(check.Result), len(CheckWarned))) + "  " + pad(oneLine(check.Name), nameWidth) + "  "
		for line := range strings.SplitSeq(clean(check.Detail), "\n") {
			fmt.Fprintln(w, strings.Join(style.fold(lead+line, margin), "\n"))
			lead = margin
		}
	}
	switch {
	case d.failed > 0:
		fmt.Fprintf(w, "\n%s failed.\n", count(d.failed, "check"))
	case d.warned > 0:
		fmt.Fprintf(w, "\nNo check failed, with %s.\n", count(d.warned, "warning"))
	default:
		fmt.Fprintln(w, "\nEvery check passed.")
	}
}
