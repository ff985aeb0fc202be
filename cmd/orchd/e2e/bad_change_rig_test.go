//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/cmd/internal/lab"
)

const workers, controlPlanes = "workers", "control-plane"

// An edit turns a file's content into its next.
type edit func(old string) string

type edits map[string]edit

func write(content string) edit { return func(string) string { return content } }

func replace(from, to string) edit {
	return func(old string) string { return strings.Replace(old, from, to, 1) }
}

// A badChange is rolled over a group of three nodes, and would break each of them.
type badChange struct {
	name, group string
	// cause is a pattern for what the error must say.
	cause string
	short bool

	files edits
	// spec puts the files into the spec and runs update, which reboots. Otherwise a file extends roll.
	spec    bool
	restart string
	args    []string
	// cutsOff says that the kubelet loses its API server for minutes, and so backs off before it reports again.
	cutsOff bool

	// byCommand leaves the node broken, and then runs `orchd rollback`. Otherwise the run has on_failure=rollback.
	byCommand bool
	// A script cannot be rolled back, so the test mends the node and aborts the run.
	script, mend string
}

func (c badChange) try(t *testing.T) {
	open := openLong
	if c.short {
		open = lab.Open
	}
	l := open(t)
	l.ExpectLostCalls()
	l.Undo(func() { forgetRuns(t, l) })
	marks, files, watcher := marksOnNodes(t, l), c.filesOnNodes(l), l.Watch()
	watcher.ExpectRollback(c.nodes()...)

	args := append([]string{"run", c.orchestration(t, l, files), "--group", c.group, "-o", "json", c.timeout()}, c.args...)
	if !c.byCommand && c.script == "" {
		args = append(args, "on_failure=rollback")
	}
	node, why := soleFailure(t, l.Orchd(1, args...))
	if !regexp.MustCompile(c.cause).MatchString(why) {
		t.Errorf("the error does not match %q", c.cause)
	}
	if (c.byCommand || c.script != "") && !marksOnNodes(t, l)[node].Cordoned {
		t.Errorf("%s is broken and in service", node)
	}
	if c.byCommand {
		l.Orchd(0, "rollback")
	} else if c.script != "" {
		l.On(node, "sh", "-c", c.mend)
		l.Orchd(0, "abort")
	}

	if cordoned := watcher.Cordoned(); !slices.Equal(cordoned, []string{node}) {
		t.Errorf("orchd named %s, and took %v out of service", node, cordoned)
	}
	if diff := cmp.Diff(files, c.filesOnNodes(l)); diff != "" {
		t.Errorf("the files are not as they were (-before +after):\n%s", diff)
	}
	wantMarks(t, l, marks, butForHistory)
	if !t.Failed() {
		l.AwaitHealthy()
	}
}

func (c badChange) nodes() []string {
	if c.group == workers {
		return workerNodes
	}
	return lab.ControlPlanes
}

// timeout is waited out in full by the bad change, and must be enough for the node that is rolled back.
func (c badChange) timeout() string {
	switch {
	case c.cutsOff:
		return "validate_timeout=3m"
	case c.group == controlPlanes:
		return "validate_timeout=60s"
	case c.spec:
		return "validate_timeout=35s"
	}
	return "validate_timeout=25s"
}

type fileOnNode struct{ Node, Path string }

func (c badChange) filesOnNodes(l *lab.Lab) map[fileOnNode]string {
	contents := map[fileOnNode]string{}
	for _, node := range c.nodes() {
		for path := range c.files {
			// The dot keeps the last newline.
			if text := l.On(node, "sh", "-c", `[ ! -e "$0" ] || { cat "$0"; echo .; }`, path); text != "" {
				contents[fileOnNode{node, path}] = strings.TrimSuffix(text, ".")
			}
		}
	}
	return contents
}

// orchestration writes the change down as a user would, and returns what to run.
func (c badChange) orchestration(t *testing.T, l *lab.Lab, old map[fileOnNode]string) string {
	paths := slices.Sorted(maps.Keys(c.files))
	if c.spec {
		spec := "pillar:\n  values:\n    spec:\n      files:"
		for _, path := range paths {
			spec += fmt.Sprintf("\n        %s: {content: %q}", path, c.files[path](""))
		}
		l.AddToConfig(spec)
		return update
	}
	text := "extends: roll\nblocks:\n  change:\n"
	for _, path := range paths {
		for _, node := range c.nodes() {
			text += fmt.Sprintf("    - file.managed: {path: %s, content: %q}\n      when: host.name == '%s'\n",
				path, c.files[path](old[fileOnNode{node, path}]), node)
		}
	}
	if c.restart != "" {
		text += "    - service.restarted: " + c.restart + "\n"
	}
	if c.script != "" {
		text += "    - cmd.run: " + c.script + "\n"
	}
	return writeFile(t, "change.yaml", text)
}

// soleFailure returns the one host that a run's events blame, and its error.
func soleFailure(t *testing.T, result lab.Result) (host, why string) {
	t.Helper()
	failures := map[string]string{}
	for line := range strings.Lines(result.Stdout) {
		var event struct{ Host, Result, Error string }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		if event.Result == "failed" && event.Host != "" {
			host = event.Host
			failures[host] += event.Error + "\n"
		}
	}
	if len(failures) != 1 {
		t.Fatalf("want one host to fail, got %q", failures)
	}
	return host, failures[host]
}

// forgetRuns takes orchd's records off the Nodes, so that the next test finds none stale and no change refused.
func forgetRuns(t *testing.T, l *lab.Lab) {
	for node, marks := range marksOnNodes(t, l) {
		l.On(node, "rm", "-rf", "/var/lib/orchd/undo")
		for name := range marks.Annotations {
			if strings.HasPrefix(name, "orchd.io/") {
				l.Kubectl("annotate", "node", node, name+"-")
			}
		}
	}
}
