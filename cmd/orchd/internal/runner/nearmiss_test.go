package runner

import (
	"strings"
	"testing"

	"orchd/engine/document"
)

func TestNearMisses(t *testing.T) {
	for text, want := range map[string]string{
		"rollout_afer: 2027-01-09":               `p.yaml:1:1: the pillar's "rollout_afer" means nothing to orchd; did you mean "rollout_after"?`,
		"group: {edge: {batch: 1}}":              `did you mean "groups"?`,
		"gruops: {edge: {batch: 1}}":             `did you mean "groups"?`,
		"spec: {file: {/a: {content: b}}}":       `p.yaml:1:8: the pillar's "spec.file"`,
		"groups: {a: {spec: {package: {b: c}}}}": `"groups.a.spec.package"`,

		"{group: wheel, spec: {roles: [a], files: {}}, groups: {a: null}, rollout_after: 2027-01-09}": "",
	} {
		pillar, faults := document.Parse("p.yaml", []byte(text))
		if faults != nil {
			t.Fatal(faults)
		}
		if got := strings.Join(nearMisses(pillar), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
