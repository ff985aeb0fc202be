package compile

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/engine/document"
)

var stored = scene{
	main: `
params: {word: {default: hi}}
states:
  all:
    target: w1
    batch: 1
    admit: [{zone.spread: {key: rack}}]
    steps:
      - include: update
      - include: lib.yaml
      - say: {source: "${{ host.name }}.txt"}
      - cmd.run: {script: run, env: {A: "${{ pillar.a }} ${{ params.word }}"}}
        unless: {script: test, env: {B: "${{ pillar.b }}"}}
        retry: {attempts: 2, until: ready}
        timeout: 1s
    cleanup: [{say: bye}]
`,
	files:  map[string]string{"lib.yaml": "- say: lib", "w1.txt": "raw\r\n\xff"},
	hooks:  "pre-reboot: [{say: hooked}]",
	pillar: "{a: 1.30, b: x, unused: 1}",
}

func roundTrip[T any](t *testing.T, value T) (copied T) {
	t.Helper()
	if err := json.Unmarshal(must(json.Marshal(value)), &copied); err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestReloadNeedsOnlyWhatWasStored(t *testing.T) {
	o, inputs := must(stored.load(t)), stored.inputs(t)
	first := must(o.Compile(inputs))
	if !strings.Contains(describe(first), "say(raw\r\n\xff)") {
		t.Errorf("a file argument was not passed byte for byte:\n%s", describe(first))
	}
	sources := roundTrip(t, o.Sources())
	t.Chdir(t.TempDir())
	write(t, "update", "- say: a file that came later")
	write(t, "w1.txt", "changed")
	inputs.Hosts, inputs.Pillar = roundTrip(t, inputs.Hosts), roundTrip(t, inputs.Pillar)

	second := must(must(Reload(sources, catalog)).Compile(inputs))
	if diff := cmp.Diff(describe(first), describe(second)); diff != "" || first.Hash != second.Hash {
		t.Errorf("hashes %s and %s; plans:\n%s", first.Hash, second.Hash, diff)
	}
	delete(sources.Files, "w1.txt")
	if _, err := must(Reload(sources, catalog)).Compile(inputs); err == nil {
		t.Error("a reloaded orchestration read from the disk")
	}
}

func TestHashCoversWhatARunDoes(t *testing.T) {
	base := must(stored.compile(t)).Hash
	for _, edit := range []struct {
		old, new string
		matters  bool
	}{
		{"1.30", "1.3", true}, {"b: x", "b: y", true}, {"hooked", "other", true}, {"raw", "cooked", true},
		{"default: hi", "default: ho", true}, {"batch: 1", "batch: 2", true}, {"rack", "row", true}, {"bye", "ciao", true},
		{"attempts: 2", "attempts: 3", true}, {"ready", "steady", true}, {"1s", "2s", true}, {"script: test", "script: rest", true},
		{"unused: 1", "unused: 2", false}, {"states:", "# moved down\nstates:", false},
	} {
		replace := strings.NewReplacer(edit.old, edit.new).Replace
		edited := scene{main: replace(stored.main), hooks: replace(stored.hooks), pillar: replace(stored.pillar), files: map[string]string{}}
		for name, text := range stored.files {
			edited.files[name] = replace(text)
		}
		if changed := must(edited.compile(t)).Hash != base; changed != edit.matters {
			t.Errorf("%q to %q: the hash changed: %v", edit.old, edit.new, changed)
		}
	}
}

func TestLoadFindsBuiltins(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("update", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"update", "update.yaml", "orch/update.yaml", "./orch/update.yaml"} {
		o := must(Load(name, builtin, nil, catalog))
		if main := o.Sources().Main; o.Name() != "update" || !strings.HasPrefix(string(Snippets(builtin)(main)), "steps:") {
			t.Errorf("%s loaded %s, named %s", name, main, o.Name())
		}
	}
	write(t, "update.yaml", "{description: mine, states: {a: {say: x}}}")
	if got := must(Load("update.yaml", builtin, nil, catalog)).Description(); got != "mine" {
		t.Errorf("a built-in hid a file: description %q", got)
	}
}

func TestParamsAndNeeds(t *testing.T) {
	o := must(scene{main: `
emergency: true
discover: {packages: "${{ params.packages }}"}
params:
  packages: {type: bool, default: false, description: Upgrade them.}
  names: {type: list, default: [a, b]}
states: {a: {say: x}}
`}.load(t))
	want := []Param{
		{Name: "packages", Type: "bool", Default: "false", Description: "Upgrade them."},
		{Name: "names", Type: "list", Default: "a,b"},
	}
	if diff := cmp.Diff(want, o.Params()); diff != "" {
		t.Error(diff)
	}
	for arg, packages := range map[string]bool{"names=": false, "packages=true": true} {
		if got := o.Needs(must(o.Bind([]string{arg}))); got != (Needs{Packages: packages, PillarOptional: true, Takeover: true}) {
			t.Errorf("%s: %+v", arg, got)
		}
	}
}

func TestCheckHooks(t *testing.T) {
	known := slices.Concat(must(BuiltinHooks(builtin)), must(scene{main: "states: {a: {hook: announce}}"}.load(t)).Hooks())
	hooks := map[string]*document.Node{"pre-reboot": nil, "announce": nil, "of-another-file": nil}
	if err := CheckHooks(hooks, known); err != nil {
		t.Error(err)
	}
	hooks["pre_reboot"] = parse(t, "orchd.yaml", "[]")
	want := `orchd.yaml:1:1: unknown hook "pre_reboot"; did you mean "pre-reboot"?`
	if err := CheckHooks(hooks, known); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
