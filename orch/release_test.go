package orch_test

import (
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"orchd/engine/compile"
	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/orch"
	"orchd/states"
)

// The files in testdata/release each spell out a whole roll, as users' copies of them still do.
func TestRollsGiveThePlansOfTheRelease(t *testing.T) {
	choices := map[string][]string{
		"update":   {"force=true", "packages=true", "allow_downtime=true"},
		"upgrade":  {"allow_downtime=true", "patches=/p"},
		"recreate": {"force=true", "without=/a", "patches=/p"},
	}
	for name, own := range choices {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			released, current := load(t, name, os.DirFS("testdata/release")), load(t, name, orch.Files)
			exported := load(t, "copy", withCopy(t, current))
			scenes := rapid.Custom(func(r *rapid.T) compile.Inputs { return drawInputs(r, name, own) })
			planned := 0
			for seed := range 150 {
				inputs := scenes.Example(seed)
				want := describe(released.Compile(inputs))
				if len(want) > 1 {
					planned++
				}
				for _, other := range []*compile.Orchestration{current, exported} {
					if diff := cmp.Diff(want, describe(other.Compile(inputs))); diff != "" {
						t.Fatalf("%s, seed %d (-release +now):\n%s", other.Name(), seed, diff)
					}
				}
			}
			if planned < 100 {
				t.Errorf("only %d scenes gave a plan", planned)
			}
		})
	}
}

func load(t *testing.T, name string, files fs.FS) *compile.Orchestration {
	hooks := map[string]*document.Node{}
	for _, hook := range strings.Fields("update-pre-orchestration pre-drain pre-reboot post-reboot post-uncordon cleanup post-start-services recreate pre-join post-join") {
		hooks[hook] = parse("[cmd.run: " + hook + "]")
	}
	loaded, err := compile.Load(name, files, hooks, states.Catalog(nil))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// withCopy adds what `orchd export` prints to the built-in files.
func withCopy(t *testing.T, original *compile.Orchestration) fs.FS {
	files := fstest.MapFS{"copy.yaml": {Data: original.Flat().YAML()}}
	for name, text := range original.Sources().Files {
		files[strings.TrimPrefix(name, "builtin:")] = &fstest.MapFile{Data: text}
	}
	if delete(files, "roll.yaml"); len(files) < 2 {
		t.Fatalf("the sources are only %v", files)
	}
	return files
}

func parse(text string) *document.Node {
	node, faults := document.Parse("test", []byte(text))
	if faults != nil {
		panic(faults)
	}
	return node
}

func drawInputs(r *rapid.T, name string, own []string) compile.Inputs {
	oneIn := func(n int) bool { return rapid.IntRange(1, n).Draw(r, "chance") == n }
	inputs := compile.Inputs{Params: compile.Params{}, Offline: oneIn(10)}
	if name == "upgrade" {
		inputs.Params["version"] = "1.34.3"
	}
	for _, arg := range append([]string{"batch=2", "max_batch=50%", "canary=false", "max_down=3", "wait=true", "ignore_windows=true", "interval=1s", "surge=true"}, own...) {
		if key, value, _ := strings.Cut(arg, "="); oneIn(3) {
			inputs.Params[key] = value
		}
	}
	inputs.Pillar = parse(rapid.SampledFrom([]string{`{}`, `{spec: {packages: {jq: "1"}, files: {/a: {content: b}}}, groups: {edge: {target: "L@w1,w2", batch: 2}},
		windows: [{days: sat, from: "22:00", to: "04:00", zone: UTC}], gates: [{no_pods: app=backup}]}`}).Draw(r, "pillar"))
	roles := map[byte][]string{'c': {state.RoleControlPlane, state.RoleEtcd}, 'e': {state.RoleEtcd}, 'w': {state.RoleWorker}}
	self := rapid.IntRange(0, 20).Draw(r, "self")
	for i, host := range []string{"cp1", "cp2", "cp3", "etcd1", "w1", "w2", "w3", "w4", "spare1"} {
		version := rapid.SampledFrom([]string{"1.33.4", "1.34.3"})
		h := &state.Host{
			Name: host, Roles: roles[host[0]], Node: host[0] == 'c' || host[0] == 'w', Spare: host[0] == 's', Up: true, Self: i == self,
			Facts: map[string]string{"kubelet_version": version.Draw(r, "kubelet"), "control_plane_version": version.Draw(r, "control plane")},
		}
		h.Unfinished, h.Recreating = h.Node && oneIn(5), h.Node && host != "cp1" && oneIn(8)
		h.Rebooted, h.MigrationDue = h.Unfinished && oneIn(2), host[0] == 'c' && oneIn(5)
		if h.NeedsUpdate = h.Unfinished || h.Recreating || oneIn(2); !h.NeedsUpdate && oneIn(4) {
			h.UpdateUnknown = "the probe failed"
		}
		if oneIn(8) || h.Recreating && oneIn(2) {
			h.Up, h.Down, h.Facts = false, "no answer", nil
		}
		inputs.Hosts = append(inputs.Hosts, h)
	}
	inputs.Groups, _ = inventory.ParseGroups(inputs.Pillar)
	inventory.Arrange(inputs.Hosts, inputs.Groups)
	if oneIn(6) {
		inputs.Limit = "L@cp2,w1"
	}
	return inputs
}

// describe goes by the states' names, since the order of those that run side by side means nothing.
func describe(p *plan.Plan, err error) map[string][]string {
	if err != nil {
		return map[string][]string{"error": nil}
	}
	lines := map[string][]string{"plan": {fmt.Sprint(p.LeftOut, p.Refusals, p.Confirm)}}
	// The release lacks these, and has packages and manifests in the place of verdict.
	changed := []string{"rolled-back", "reboots", "installs", "settings", "verdict", "packages", "manifests", "hops", "etcd"}
	for _, s := range p.States {
		if slices.Contains(changed, s.Name) {
			continue
		}
		add := func(values ...any) { lines[s.Name] = append(lines[s.Name], fmt.Sprintln(values...)) }
		add(s.Precheck, s.Optional, s.Targeted, s.MaxFailures, s.Interval, s.Undetermined)
		for _, requisites := range [][]int{s.Require, s.OnChanges, s.OnFail, s.After} {
			var names []string
			for _, i := range requisites {
				for slices.Contains(changed, p.States[i].Name) && !p.States[i].Precheck {
					i = slices.Max(p.States[i].Require) // what it waits for in turn
				}
				if !slices.Contains(changed, p.States[i].Name) {
					names = append(names, p.States[i].Name)
				}
			}
			add(slices.Sorted(slices.Values(names)))
		}
		for _, policy := range s.Admit {
			if policy.Name != "kube.undisturbed" && policy.Name != "kubeadm.skew_allows" { // safeguards that the release lacked
				add(policy.Name, arguments(policy.Policy))
			}
		}
		for _, partition := range s.Partitions {
			add(partition.Name, partition.Batch, partition.Auto, partition.Canary)
			for _, task := range partition.Tasks {
				add(task.Host, task.Timeout, len(task.Cleanup))
				for step := range task.KindSteps {
					if step.Kind.Name == "kube.workloads_running" || step.Kind.Name == "host.downloaded" { // safeguards that the release lacked
						continue
					}
					if step.Kind.Name == "pkg.staged" && step.Undetermined { // offline, any host's root may be read-only
						continue
					}
					add(step.Name, step.Kind.Name, arguments(step.State), step.Optional, step.Timeout, step.Retry, step.Undetermined)
				}
			}
		}
	}
	return lines
}

func arguments(filled any) (text string) {
	for _, field := range document.Fields(filled) {
		text += fmt.Sprintf("%s=%s ", field.Name, plain(reflect.ValueOf(filled).Elem().FieldByIndex(field.Index)))
	}
	return text
}

// plain prints a value without the addresses of its pointers.
func plain(value reflect.Value) (text string) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			return plain(value.Elem())
		}
	case reflect.Slice:
		for _, item := range value.Seq2() {
			text += plain(item) + ","
		}
	case reflect.Map:
		var entries []string
		for key, item := range value.Seq2() {
			entries = append(entries, key.String()+":"+plain(item))
		}
		slices.Sort(entries)
		return strings.Join(entries, ",")
	case reflect.Struct:
		for _, field := range value.Fields() {
			text += plain(field) + ";"
		}
	default:
		return fmt.Sprint(value)
	}
	return text
}
