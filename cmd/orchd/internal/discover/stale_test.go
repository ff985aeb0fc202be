package discover

import (
	"errors"
	"strings"
	"testing"
	"time"

	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states"
)

func parseWanted(t *testing.T, text string) (Wanted, error) {
	t.Helper()
	pillar, faults := document.Parse("pillar.yaml", []byte(text))
	groups, more := inventory.ParseGroups(pillar)
	if faults.Append(more); faults != nil {
		t.Fatal(faults)
	}
	wanted, faults := ParseWanted(pillar, groups, states.Catalog(nil))
	return wanted, faults.Err()
}

func workersGoal(t *testing.T, text string) Goal {
	t.Helper()
	wanted, err := parseWanted(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return wanted["workers"]
}

func year(n int) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Date(n, time.January, 1, 0, 0, 0, 0, time.UTC)
}

func TestSpecAndRolloutDecideTogether(t *testing.T) {
	const spec, changed = "spec: {a: 1}\n", "spec: {a: 2}\n"
	key := kube.RevisionKey("key")
	recorded := key.Revision(workersGoal(t, spec).Digests)
	// The Node dates from 2010, and it is 2030.
	for name, c := range map[string]struct {
		pillar       string
		updated, due int
		reasons      string
	}{
		"changed":               {changed, 2020, 0, "spec changed: a"},
		"changed before a date": {changed + "rollout_after: 2040-01-01", 2020, 2040, "spec changed: a"},
		"changed after a date":  {changed + "rollout_after: 2015-01-01", 2020, 0, "spec changed: a"},
		"updated before it":     {spec + "rollout_after: 2025-01-01", 2020, 0, "rollout_after 2025-01-01T00:00:00Z has come; last updated 2020-01-01T00:00:00Z"},
		"updated at it":         {spec + "rollout_after: 2020-01-01T01:00:00+01:00", 2020, 0, ""},
		"updated after it":      {spec + "rollout_after: 2015-01-01", 2020, 0, ""},
		"to come":               {spec + "rollout_after: 2040-01-01", 2020, 2040, ""},
		"created before it":     {"rollout_after: 2030-01-01", 0, 0, "rollout_after 2030-01-01T00:00:00Z has come; created 2010-01-01T00:00:00Z"},
		"created after it":      {"rollout_after: 2005-01-01", 0, 0, ""},
		"no spec any more":      {"other: 1", 2020, 0, ""},
		"another group's date":  {"groups: {etcd: {rollout_after: 2025-01-01}}", 2020, 0, ""},
		"a group's date does not hide the cluster's": {"rollout_after: 2025-01-01\ngroups: {workers: {rollout_after: 2040-01-01}}", 2020, 2040,
			"rollout_after 2025-01-01T00:00:00Z has come; last updated 2020-01-01T00:00:00Z"},
		"nor the reverse": {"rollout_after: 2040-01-01\ngroups: {workers: {rollout_after: 2025-01-01}}", 2020, 2040,
			"rollout_after 2025-01-01T00:00:00Z has come; last updated 2020-01-01T00:00:00Z"},
	} {
		f := &finding{host: &state.Host{Created: year(2010)}, report: &host.Report{}, goal: workersGoal(t, c.pillar), now: year(2030)}
		f.history = &history{Record: kube.Record{Revision: recorded, Updated: year(c.updated)}, wanted: key.Revision(f.goal.Digests)}
		f.noteReasons()
		if got := strings.Join(f.host.Reasons, "|"); got != c.reasons || !f.host.RolloutDue.Equal(year(c.due)) || f.host.UpdateUnknown != "" {
			t.Errorf("%s: got %+v", name, f.host)
		}
	}
}

func TestWhatCannotBeComparedIsUnknown(t *testing.T) {
	goal := workersGoal(t, "spec: {a: 1}")
	record := kube.Record{Revision: kube.RevisionKey("old").Revision(goal.Digests)}
	for want, h := range map[string]*history{
		"deleted or replaced": {Record: record, wanted: kube.RevisionKey(nil).Revision(goal.Digests)},
		"forbidden":           {Record: record, keyless: errors.New("forbidden")},
		"damaged":             {unreadable: errors.New("damaged")},
	} {
		f := &finding{host: &state.Host{}, report: &host.Report{}, goal: goal, history: h}
		if f.noteReasons(); f.host.NeedsUpdate || !strings.Contains(f.host.UpdateUnknown, want) {
			t.Errorf("%s: got %+v", want, f.host)
		}
	}
}

func TestChangedPartsAreNamed(t *testing.T) {
	old := workersGoal(t, "spec: {packages: {a: 1, b: 1, c: 1}, files: {/a b: {content: x}}, gone: 1, same: 1}").Digests
	now := workersGoal(t, "spec: {packages: {a: 2, c: 1, d: 1}, files: {/a b: {content: y}}, a key: 1, same: 1}").Digests
	if got, want := changedParts(old, now), "a key, files (/a b), gone no longer managed, packages (a, b no longer managed, d)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := changedParts(map[string]string{"packages": "of many"}, map[string]string{"packages": "1", "packages a": "1"}); got != "packages" {
		t.Errorf("got %q", got)
	}
}

func TestAMalformedPillarIsReportedWithPositions(t *testing.T) {
	for pillar, want := range map[string]string{
		"spec: [a]":                                           "1:7: spec: expected a map",
		"spec: {packages: [jq]}":                              "1:18: spec.packages: expected a map",
		"spec: {packages: {jq: [1]}}":                         "1:23: spec.packages: jq: expected a single value",
		"spec: {packages: {-y: 1}}":                           `1:19: spec.packages: "-y" is not a package name`,
		"spec: {packages: {kubelet: 1}}":                      "1:19: spec.packages: kubelet changes only in a Kubernetes upgrade",
		"spec: {files: {etc/a: {content: x}}}":                `1:16: spec.files: path "etc/a" is not an absolute path`,
		"spec: {files: {/a: }}":                               "1:16: spec.files: /a has no content",
		"spec: {files: {/a: text}}":                           "1:20: spec.files: /a: expected a map",
		"spec: {files: {/a: {contents: x}}}":                  `1:21: spec.files: unknown key "contents"`,
		"spec: {files: {/a: {content: x, mode: 999}}}":        `1:39: spec.files: mode: "999" is not a file mode`,
		"groups: {etcd: {spec: {files: {/a: {mode: 0600}}}}}": "1:32: spec.files: /a has no content",
		"rollout_after: soon":                                 `1:16: rollout_after: "soon" is not a date`,
		"rolloutAfter: 2027-01-09":                            `1:1: the pillar's "rolloutAfter" would have no effect`,
	} {
		if _, err := parseWanted(t, pillar); err == nil || !strings.HasPrefix(err.Error(), "pillar.yaml:"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %s", pillar, err, want)
		}
	}
}
