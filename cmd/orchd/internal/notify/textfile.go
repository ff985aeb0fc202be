package notify

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"orchd/engine/journal"
	"orchd/engine/state"
)

// nodeMetrics starts the name of every metric that comes from a look at the hosts.
const nodeMetrics = "orchd_node"

// A LastRun is the newest run. Status is its result, or else why it has none.
type LastRun struct {
	Status string
	*journal.History
}

// WriteTextfile replaces the file for node_exporter's textfile collector. last is nil before the first run.
// If hosts is nil, the file keeps what it says of them, which carries its own time.
func WriteTextfile(path string, last *LastRun, hosts []*state.Host, now time.Time) error {
	var e exposition
	if last != nil {
		e.addRun(last)
	}
	if hosts != nil {
		e.addHosts(hosts, now)
	} else {
		e.keepHosts(path)
	}
	// The collector runs as another user, and passes the temporary file by, whose name does not end in .prom.
	return renameio.WriteFile(path, []byte(e.String()), 0o644, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
}

// An exposition is gauges in Prometheus' text format.
type exposition struct {
	strings.Builder
	metric string
}

func (e *exposition) gauge(name, help string) {
	e.metric = name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
}

// sample adds a value to the latest gauge.
func (e *exposition) sample(value int64, labels ...string) {
	set := ""
	if len(labels) > 0 {
		set = "{" + strings.Join(labels, ",") + "}"
	}
	e.WriteString(e.metric + set + " " + strconv.FormatInt(value, 10) + "\n")
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "?")) + `"`
}

func (e *exposition) addRun(last *LastRun) {
	name := label("orchestration", last.Name)
	e.gauge("orchd_last_run_status", "The result of the newest run, or else running, killed or damaged.")
	e.sample(1, name, label("status", last.Status))
	if !last.Started.IsZero() {
		e.gauge("orchd_last_run_start_timestamp_seconds", "When the newest run began.")
		e.sample(last.Started.Unix(), name)
	}
	if !last.Finished.IsZero() {
		e.gauge("orchd_last_run_finish_timestamp_seconds", "When the newest run ended.")
		e.sample(last.Finished.Unix(), name)
	}
	hosts := outcomeOf(last.History)
	e.gauge("orchd_last_run_hosts", "The hosts that the newest run changed, failed on or left out.")
	e.sample(int64(len(hosts.Changed)), name, label("outcome", "changed"))
	e.sample(int64(len(hosts.Failed)), name, label("outcome", "failed"))
	e.sample(int64(len(hosts.LeftOut)), name, label("outcome", "left_out"))
}

func (e *exposition) addHosts(hosts []*state.Host, now time.Time) {
	e.gauge(nodeMetrics+"s_checked_timestamp_seconds", "When the nodes were last looked at.")
	e.sample(now.Unix())
	each := func(suffix, help string, holds func(*state.Host) bool) {
		e.gauge(nodeMetrics+suffix, help)
		for _, h := range hosts {
			var value int64
			if holds(h) {
				value = 1
			}
			e.sample(value, label("node", h.Name), label("group", h.Group))
		}
	}
	each("_needs_update", "Whether the node needs an update.", func(h *state.Host) bool { return h.NeedsUpdate })
	each("_update_unknown", "Whether nobody can tell if it needs one.", func(h *state.Host) bool { return !h.NeedsUpdate && h.UpdateUnknown != "" })
	each("_down", "Whether the node is out of service.", func(h *state.Host) bool { return h.Down != "" })
}

func (e *exposition) keepHosts(path string) {
	old, _ := os.ReadFile(path) // Without a file there is nothing to keep.
	for line := range strings.Lines(string(old)) {
		if strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(line, "# HELP "), "# TYPE "), nodeMetrics) {
			e.WriteString(line)
		}
	}
}
