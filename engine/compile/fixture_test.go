package compile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/plan"
	"orchd/engine/state"
)

type inert struct{ state.Probe }

func (inert) Check(context.Context, *state.Call) (state.Verdict, error) { return state.Verdict{}, nil }

type command struct {
	inert
	Script string            `yaml:"script" arg:"short,script"`
	Argv   []string          `yaml:"argv" arg:"short"`
	Env    map[string]string `yaml:"env"`
}

func (c *command) Environ() map[string]string { return c.Env }

func (c *command) Validate() error {
	if (c.Script == "") == (c.Argv == nil) {
		return errors.New("give either script or argv")
	}
	return nil
}

func (c *command) String() string {
	if c.Env != nil {
		return fmt.Sprint(c.Script, " ", c.Env)
	}
	return c.Script + strings.Join(c.Argv, "|")
}

type note struct {
	inert
	Text     string        `yaml:"text" arg:"short"`
	Source   string        `yaml:"source" arg:"file"`
	Template string        `yaml:"template" arg:"template"`
	Peer     string        `yaml:"peer" arg:"host"`
	Timeout  time.Duration `yaml:"timeout"`
}

func (n *note) String() string {
	if n.Timeout != 0 {
		return n.Timeout.String()
	}
	return n.Text + n.Source + n.Template + n.Peer
}

type spread struct {
	Key string `yaml:"key"`
}

func (*spread) Admit(context.Context, *state.Queue) (state.Ruling, error) { return state.Ruling{}, nil }

var catalog = &state.Catalog{
	Kinds: []state.Kind{
		{Name: "cmd.run", Scope: state.Targeted, Traits: state.Login, New: func() state.State { return new(command) }},
		{Name: "host.reboot", Scope: state.Targeted, Traits: state.Login | state.Halts, New: func() state.State { return new(note) }},
		{Name: "say", New: func() state.State { return new(note) }},
	},
	Policies: []state.PolicyKind{{Name: "zone.spread", New: func() state.Policy { return &spread{Key: "zone"} }}},
}

var builtin fs.FS = fstest.MapFS{
	"update.yaml": {Data: []byte("steps: [{hook: pre-reboot}, {say: built in}]\nstates: {all: {target: '*', include: update.yaml}}")},
}

// A scene is all that a test compiles. Its zero fields mean none, or the usual hosts.
type scene struct {
	main, hooks, pillar string
	files               map[string]string
	args                []string
	Inputs
}

// usualHosts are cp1, cp2 and w1 to w4.
func usualHosts() []*state.Host {
	hosts := []*state.Host{
		{Name: "cp1", Roles: []string{state.RoleControlPlane}, Up: true},
		{Name: "cp2", Roles: []string{state.RoleControlPlane}, Up: true},
	}
	return append(hosts, workers(4)...)
}

func workers(n int) []*state.Host {
	hosts := make([]*state.Host, n)
	for i := range hosts {
		hosts[i] = &state.Host{
			Name: fmt.Sprint("w", i+1), Roles: []string{state.RoleWorker}, Up: true, NeedsUpdate: i%2 == 0,
			Zone: []string{"a", "b"}[i%2], Facts: map[string]string{"os": "debian", "arch": "amd64"},
		}
	}
	return hosts
}

func parse(t testing.TB, name, text string) *document.Node {
	t.Helper()
	node, faults := document.Parse(name, []byte(text))
	if faults != nil {
		t.Fatal(faults)
	}
	return node
}

// load makes a fresh folder the working one, so that errors name no temporary path.
func (s scene) load(t testing.TB) (*Orchestration, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "main.yaml", s.main)
	for name, text := range s.files {
		write(t, name, text)
	}
	hooks := map[string]*document.Node{}
	for _, entry := range parse(t, "orchd.yaml", s.hooks).Entries {
		hooks[entry.Key] = entry.Value
	}
	return Load("main.yaml", builtin, hooks, catalog)
}

func write(t testing.TB, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func (s scene) inputs(t testing.TB) Inputs {
	t.Helper()
	inputs := s.Inputs
	if inputs.Hosts == nil {
		inputs.Hosts = usualHosts()
	}
	inputs.Pillar = parse(t, "pillar.yaml", s.pillar)
	groups, faults := inventory.ParseGroups(inputs.Pillar)
	if faults != nil {
		t.Fatal(faults)
	}
	inputs.Groups = groups
	inventory.Arrange(inputs.Hosts, groups)
	return inputs
}

func (s scene) compile(t testing.TB) (*plan.Plan, error) {
	t.Helper()
	o, err := s.load(t)
	if err != nil {
		return nil, err
	}
	inputs := s.inputs(t)
	if inputs.Params, err = o.Bind(s.args); err != nil {
		return nil, err
	}
	return o.Compile(inputs)
}

// must takes a result that has to be no error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// words prints those of its name and value pairs whose value is not zero.
func words(pairs ...any) string {
	var text string
	for i := 0; i < len(pairs); i += 2 {
		switch value := fmt.Sprint(pairs[i+1]); value {
		case "", "0", "0s", "false", "[]", "<nil>":
		case "true":
			text += fmt.Sprint(" ", pairs[i])
		default:
			text += fmt.Sprint(" ", pairs[i], "=", value)
		}
	}
	return text
}

// describe prints a plan, with a line for each state, partition and task.
func describe(p *plan.Plan) string {
	var lines []string
	for _, s := range p.States {
		lines = append(lines, s.Name+words("precheck", s.Precheck, "optional", s.Optional, "require", s.Require,
			"onchanges", s.OnChanges, "onfail", s.OnFail, "after", s.After, "max_failures", s.MaxFailures,
			"interval", s.Interval, "undetermined", s.Undetermined, "first", s.First, "last", s.Last))
		for _, policy := range s.Admit {
			lines = append(lines, fmt.Sprint("  admit ", policy.Name, " ", policy.Policy))
		}
		for _, partition := range s.Partitions {
			if s.Targeted {
				lines = append(lines, " "+words("partition", partition.Name, "batch", partition.Batch, "canary", partition.Canary))
			}
			for _, task := range partition.Tasks {
				lines = append(lines, "    "+describeTask(task))
			}
		}
	}
	for _, exclusion := range p.LeftOut {
		lines = append(lines, "left out "+exclusion.Host+": "+exclusion.Reason)
	}
	for _, refusal := range p.Refusals {
		lines = append(lines, "refused: "+refusal)
	}
	if p.Confirm != "" {
		lines = append(lines, "confirm: "+p.Confirm)
	}
	return strings.Join(lines, "\n")
}

func describeTask(task *plan.Task) string {
	name := "once"
	if task.Host != nil {
		name = task.Host.Name
	}
	return name + words("timeout", task.Timeout) + ": " + describeSteps(task.Steps) + words("cleanup", describeSteps(task.Cleanup))
}

func describeSteps(steps []*plan.Step) string {
	var texts []string
	for _, step := range steps {
		text := step.Name
		if step.State != nil {
			text += fmt.Sprintf("(%v)", step.State)
		}
		text += words("covers", step.Covers, "optional", step.Optional, "timeout", step.Timeout, "undetermined", step.Undetermined)
		if step.OnChanges != nil {
			text += fmt.Sprint(" onchanges=", step.OnChanges)
		}
		if g := step.Guards; g != nil {
			text += words("creates", g.Creates, "unless", g.Unless, "onlyif", g.OnlyIf)
		}
		if r := step.Retry; r.Attempts != 1 {
			text += fmt.Sprintf(" retry=%dx%v", r.Attempts, r.Interval)
		}
		texts = append(texts, text+words("until", step.Retry.Until))
	}
	return strings.Join(texts, "; ")
}
