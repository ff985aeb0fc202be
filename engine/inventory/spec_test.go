package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/engine/document"
)

func workersDigests(t *testing.T, text string) map[string]string {
	t.Helper()
	pillar, faults := document.Parse("pillar.yaml", []byte(text))
	groups, more := ParseGroups(pillar)
	if faults.Append(more); faults != nil {
		t.Fatal(faults)
	}
	return SpecDigests(groups[groupIndex(groups, "workers")].EffectiveSpec(pillar))
}

func TestOnlyContentChangesADigest(t *testing.T) {
	const base = "spec: {packages: {a: 1.30, b: }, files: {/x: {content: hi, mode: 0644}}, own: {list: [1, 2], on: true}}"
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(base) }
	before := workersDigests(t, base)
	for pillar, want := range map[string][]string{
		`{"spec": {"own": {"on": true, "list": [1, 2]}, "files": {"/x": {"mode": "644", "content": "hi"}}, "packages": {"b": "", "a": "1.30"}}}`: nil,
		edit("[1, 2]", `["1", '2']`, "hi,", "hi, owner: ,"):                             nil,
		base + "\nrollout_after: 2027-01-09\ngroups: {workers: {batch: 3, spec: }}":     nil,
		base + "\ngroups: {etcd: {spec: {own: 1}}, workers: {spec: {own: {on: true}}}}": nil,
		edit("a: 1.30, ", "") + "\ngroups: {workers: {spec: {packages: {a: '1.30'}}}}":  nil,

		base + "\ngroups: {workers: {spec: {files: {/x: {mode: 0600}}}}}": {"files", "files /x"},
		edit("1.30", "1.3"):        {"packages", "packages a"},
		edit("hi", `"hi\n"`):       {"files", "files /x"},
		edit("[1, 2]", "[2, 1]"):   {"own"},
		edit("[1, 2]", "[12]"):     {"own"},
		edit("[1, 2]", "[[1], 2]"): {"own"},
	} {
		after := workersDigests(t, pillar)
		maps.DeleteFunc(after, func(part, digest string) bool { return before[part] == digest })
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(after))); diff != "" {
			t.Errorf("%s\n%s", pillar, diff)
		}
	}
}

func TestAnEmptySpecIsNone(t *testing.T) {
	for _, pillar := range []string{"other: 1", "spec:", "spec: {}", "spec: {packages: {}, files: }"} {
		if digests := workersDigests(t, pillar); len(digests) > 0 {
			t.Errorf("%s: %v", pillar, digests)
		}
	}
}

// Clusters keep revisions that rest on this text.
func TestTheCanonicalFormIsStable(t *testing.T) {
	node, _ := document.Parse("spec.yaml", []byte("{b: [x, ~], a: 1.30}"))
	var text strings.Builder
	if writeCanonical(&text, node); text.String() != "{2 1:a4:1.301:b[2 1:x~" {
		t.Error(text.String())
	}
}

func TestALongListHasOneDigest(t *testing.T) {
	var names []string
	for i := range mostDetails + 1 {
		names = append(names, fmt.Sprintf("p%d: ''", i))
	}
	if digests := workersDigests(t, "spec: {packages: {"+strings.Join(names, ", ")+"}}"); len(digests) != 1 {
		t.Error(digests)
	}
}

func TestAbsenceHasItsOwnDigest(t *testing.T) {
	digest := func(entry string) string {
		spec, _ := document.Parse("spec", []byte("packages: {jq: "+entry+"}"))
		return SpecDigests(spec)["packages jq"]
	}
	if digest(`{absent: true}`) == digest(`""`) || digest(`{absent: false}`) != digest(`""`) || digest(`{version: "1"}`) != digest(`"1"`) {
		t.Error("absent: true must change the digest, and other spellings must not")
	}
}
