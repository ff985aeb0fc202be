package reference

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"orchd/engine/compile"
	"orchd/engine/document"
	"orchd/states"
)

const top = "../../../.."

var update = flag.Bool("update", false, "write the generated files")

func generated(t *testing.T) map[string][]byte {
	t.Helper()
	files, err := Files(states.Catalog(nil))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTheDocsHaveNotDrifted(t *testing.T) {
	for name, want := range generated(t) {
		path := filepath.Join(top, "docs", name)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("docs/%s is out of date; run `make generate`", name)
		}
	}
}

func TestEveryKeyIsExplained(t *testing.T) {
	catalog, grammar := states.Catalog(nil), compile.Keys()
	owners := map[string][]document.Field{"the language": slices.Concat(grammar.File, grammar.Param, grammar.State, grammar.Step)}
	for _, e := range slices.Concat(kindEntries(catalog), policyEntries(catalog)) {
		owners[e.name] = append(slices.Clone(document.Fields(e.blank.Type())), document.Field{Name: "itself", Doc: e.doc})
	}
	for owner, fields := range owners {
		for _, field := range fields {
			if field.Doc == "" {
				t.Errorf("%s: %s has no doc", owner, field.Name)
			}
		}
	}
}

// validator returns a function that checks YAML against the schema of that name.
func validator(t *testing.T) func(schema string, text []byte) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	for name, text := range generated(t) {
		if filepath.Ext(name) != ".json" {
			continue
		}
		resource, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if err := compiler.AddResource("/"+name, resource); err != nil {
			t.Fatal(err)
		}
	}
	return func(schema string, text []byte) error {
		root, faults := document.Parse("file", text)
		if faults != nil {
			t.Fatal(faults)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(root.JSON()))
		if err != nil {
			t.Fatal(err)
		}
		return compiler.MustCompile("/schemas/" + schema + ".json").Validate(value)
	}
}

func TestTheBuiltinsAndExamplesFitTheSchemas(t *testing.T) {
	validate := validator(t)
	builtins, _ := filepath.Glob(top + "/orch/*.yaml")
	examples, _ := filepath.Glob(top + "/examples/*/*.yaml")
	if len(builtins) == 0 {
		t.Error("no file was found")
	}
	for _, path := range slices.Concat(builtins, examples) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		schema := "orchestration"
		switch name := filepath.Base(path); {
		case bytes.Contains(text, []byte("apiVersion:")):
			continue // a Kubernetes manifest
		case name == "orchd.yaml":
			schema = "config"
		case strings.HasPrefix(name, "pillar"):
			schema = "pillar"
		}
		if err := validate(schema, text); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheSchemaAgreesWithTheCompiler(t *testing.T) {
	validate, path := validator(t), filepath.Join(t.TempDir(), "file.yaml")
	for body, valid := range map[string]bool{
		`cmd.run: uptime`: true,
		`cmd.run: [uptime, -p], retry: 3, optional: yes`:     true,
		`kube.drain: {timeout: 90}, admit: etcd.leader_last`: true,
		`kube.drain: {delete_emptydir: "${{ true }}"}`:       true,
		`steps: [{kube.cordon: }, {hook: a, required: no}]`:  true,
		`cmd.run: a, unless: {script: b, env: {N: 1}}`:       true,
		`cmd.rnu: uptime`:                        false,
		`kube.drain: {timeuot: 1m}`:              false,
		`kube.drain: {timeout: soon}`:            false,
		`kube.drain: {delete_emptydir: perhaps}`: false,
		`file.managed: {content: a}`:             false,
		`steps: [{cmd.run: a, batch: 2}]`:        false,
		`cmd.run: a, admit: [etcd.leader_first]`: false,
	} {
		text := []byte(`states: {a: {target: "*", ` + body + `}}`)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		_, compiled := compile.Load(path, nil, nil, states.Catalog(nil))
		if fits := validate("orchestration", text); (fits == nil) != valid || (compiled == nil) != valid {
			t.Errorf("%s: the schema says %v, and the compiler %v", body, fits, compiled)
		}
	}
}

func TestTheConfigAndPillarSchemas(t *testing.T) {
	validate := validator(t)
	for text, valid := range map[string]bool{
		``: true,
		`{kubernetes: false, hosts: {a: {roles: worker, port: 22}}, hooks: {pre-drain: [{cmd.run: a}]}}`:                       true,
		`pillar: {values: {mine: 1, spec: {packages: {jq: }}, groups: {a: {batch: 2}}, windows: [{days: sat, from: "1:00"}]}}`: true,
		`ssh: {usr: ops}`:                            false,
		`hosts: {a: {roles: [master]}}`:              false,
		`hooks: {pre-drain: [{cmd.rnu: a}]}`:         false,
		`pillar: {values: {groups: {a: {bach: 2}}}}`: false,
		`pillar: {values: {gates: [{alarms: a}]}}`:   false,
	} {
		if err := validate("config", []byte(text)); (err == nil) != valid {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
