//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

func wantKills(t *testing.T, kills int) {
	t.Helper()
	if kills < 2 {
		t.Errorf("orchd was killed only %d times", kills)
	}
}

// wantNoChange fails if the command applies a single step.
func wantNoChange(t *testing.T, l *lab.Lab, args ...string) {
	t.Helper()
	if events := l.Orchd(0, append(args, "-o", "json")...).Stdout; strings.Contains(events, `"step.applying"`) {
		t.Errorf("a second `orchd %s` had work to do", strings.Join(args, " "))
	}
}

// wantProblems fails unless `status --check` has just these, each as "KIND HOST". It returns their remedies.
func wantProblems(t *testing.T, l *lab.Lab, want ...string) (remedies []string) {
	t.Helper()
	var status struct {
		Problems []struct{ Kind, Host, Remedy string }
		Cluster  struct{ Unchecked []string }
	}
	if err := json.Unmarshal([]byte(l.Orchd(min(3*len(want), 3), "status", "--check", "-o", "json").Stdout), &status); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, problem := range status.Problems {
		got, remedies = append(got, strings.TrimSpace(problem.Kind+" "+problem.Host)), append(remedies, problem.Remedy)
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) || len(status.Cluster.Unchecked) > 0 {
		t.Errorf("status has the problems %q and has not checked %q; want the problems %q", got, status.Cluster.Unchecked, want)
	}
	return remedies
}

// flagsOf returns the command line of a process that runs on a host.
func flagsOf(l *lab.Lab, host, program string) string {
	return l.On(host, "sh", "-c", `pgrep -af "^$0 " || :`, program)
}

func configMap(l *lab.Lab, name string) string {
	return l.Kubectl("-n", "kube-system", "get", "configmap", name, "-o", "jsonpath={.data}")
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}
