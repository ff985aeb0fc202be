package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"orchd/cmd/internal/sandbox"
)

// asOrchd makes the test binary act as orchd, so that tests can signal and kill it and the race detector covers it.
const asOrchd = "ORCHD_TEST_BINARY_IS_ORCHD"

// giveUp ends a test that would otherwise hang. No passing test comes near it.
const giveUp = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asOrchd) != "" {
		main()
	}
	// Under nohup, orchd would inherit the ignoring of SIGHUP. It does not inherit a handler.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	os.Exit(m.Run())
}

// An admin is an operator's machine: a folder to work in and, usually, a sandbox to work on.
type admin struct {
	*sandbox.Sandbox
	t   *testing.T
	dir string
	env []string
}

// An option changes the sandbox before it starts.
type option func(*admin, *sandbox.Options)

func faults(names ...string) option {
	return func(_ *admin, o *sandbox.Options) { o.Faults = append(o.Faults, names...) }
}

func size(controlPlanes, workers int) option {
	return func(_ *admin, o *sandbox.Options) { o.ControlPlanes, o.Workers = controlPlanes, workers }
}

func upToDate(hosts ...string) option {
	return func(_ *admin, o *sandbox.Options) { o.UpToDate = hosts }
}

// workersOnly is the cheapest cluster: one control plane that needs nothing, and two workers that do.
func workersOnly(_ *admin, o *sandbox.Options) {
	o.ControlPlanes, o.Workers, o.UpToDate = 1, 2, []string{"cp1"}
}

func plainHosts(n int) option {
	return func(_ *admin, o *sandbox.Options) { o.HostsOnly, o.ControlPlanes, o.Workers = true, 0, n }
}

func withConfig(yaml string) option {
	return func(a *admin, o *sandbox.Options) { o.ConfigFile = a.write("extra.yaml", yaml) }
}

// newAdmin returns a machine without a config, whose home folder is empty.
func newAdmin(t *testing.T) *admin {
	t.Parallel()
	dir := t.TempDir()
	return &admin{t: t, dir: dir, env: []string{
		asOrchd + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GORACE=atexit_sleep_ms=0",
		"ORCHD_CONFIG=" + os.DevNull, "KUBECONFIG=" + filepath.Join(dir, "no-kubeconfig"),
	}}
}

// newCluster starts a sandbox. The test fails if the sandbox sees any harm done to it.
func newCluster(t *testing.T, options ...option) *admin {
	a := newAdmin(t)
	settings := sandbox.DefaultOptions()
	for _, apply := range options {
		apply(a, &settings)
	}
	var err error
	if a.Sandbox, err = sandbox.Start(settings); err != nil {
		t.Fatal(err)
	}
	a.env = append(a.env, "ORCHD_CONFIG="+a.ConfigPath())
	// A fault may do harm of its own, as a host that is down does to a budget.
	planted := len(a.Report().Violations)
	t.Cleanup(func() {
		if violations := a.Report().Violations[planted:]; len(violations) > 0 {
			t.Errorf("violations: %q", violations)
		}
		a.Close()
	})
	return a
}

func (a *admin) write(name, content string) string {
	path := filepath.Join(a.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		a.t.Fatal(err)
	}
	return path
}

func (a *admin) stateDir() string { return filepath.Join(filepath.Dir(a.ConfigPath()), "state") }

// A process is orchd, running or ended.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (a *admin) command(args ...string) *process {
	self, err := os.Executable()
	if err != nil {
		a.t.Fatal(err)
	}
	p := &process{t: a.t, cmd: exec.CommandContext(a.t.Context(), self, args...)}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = a.dir, a.env, &p.stdout, &p.stderr
	return p
}

func (p *process) start() *process {
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (a *admin) start(args ...string) *process { return a.command(args...).start() }

// orchd runs to its end, which must be the given exit code.
func (a *admin) orchd(code int, args ...string) *process {
	a.t.Helper()
	return a.start(args...).exits(code)
}

func (p *process) exits(code int) *process {
	p.t.Helper()
	defer time.AfterFunc(giveUp, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // the exit code says it all
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("orchd %s: exit %d, want %d\n%s", strings.Join(p.cmd.Args[1:], " "), got, code, p.output())
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *process) kill() { p.signal(os.Kill).exits(-1) }

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

func (p *process) says(texts ...string) *process {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.output(), text) {
			p.t.Errorf("the output lacks %q:\n%s", text, p.output())
		}
	}
	return p
}

func (p *process) neverSays(text string) *process {
	p.t.Helper()
	if strings.Contains(p.output(), text) {
		p.t.Errorf("the output has %q:\n%s", text, p.output())
	}
	return p
}

// await returns once the running process has printed text.
func (p *process) await(text string) *process {
	p.t.Helper()
	if !eventually(func() bool { return strings.Contains(p.output(), text) }) {
		p.t.Fatalf("the output never had %q:\n%s", text, p.output())
	}
	return p
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(giveUp); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// An event is a line of `run -o json`, with the fields that tests look at.
type event struct {
	Time                                               time.Time
	Run, Event, State, Host, Name, Result, Note, Error string
}

func (p *process) events() []event {
	p.t.Helper()
	var events []event
	for line := range strings.Lines(p.stdout.String()) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			p.t.Fatalf("%q: %v", line, err)
		}
		events = append(events, e)
	}
	return events
}

func (a *admin) wantReboots(hosts ...string) {
	a.t.Helper()
	if got := slices.Sorted(slices.Values(a.Report().Reboots)); !slices.Equal(got, hosts) {
		a.t.Errorf("reboots: got %q, want %q", got, hosts)
	}
}

func (a *admin) wantCordons(nodes ...string) {
	a.t.Helper()
	if got := a.Report().Cordoned; !slices.Equal(got, nodes) {
		a.t.Errorf("cordons: got %q, want %q", got, nodes)
	}
}

// wantUntouched fails if a Node was ever cordoned or a host rebooted.
func (a *admin) wantUntouched() {
	a.t.Helper()
	if story := a.story(sandbox.EventCordon, sandbox.EventReboot, sandbox.EventPowerOff); len(story) > 0 {
		a.t.Errorf("the cluster was touched: %q", story)
	}
}

// story lists the sandbox's events of some kinds as "host what", where what is the kind or the logged line.
func (a *admin) story(kinds ...string) []string {
	var story []string
	for _, e := range a.Report().Events {
		if slices.Contains(kinds, e.Kind) {
			story = append(story, e.Host+" "+cmp.Or(e.Text, e.Kind))
		}
	}
	return story
}

// awaitEvent returns once the sandbox has seen "host what".
func (a *admin) awaitEvent(kind, line string) {
	a.t.Helper()
	if !eventually(func() bool { return slices.Contains(a.story(kind), line) }) {
		a.t.Fatalf("the sandbox never saw %q", line)
	}
}
