package host

import (
	"slices"
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
)

func TestAptWaitsForTheLock(t *testing.T) {
	h := hosttest.New(t)
	h.Fake("sleep", "touch unlocked")
	h.Fake("apt-get", "[ -e unlocked ] || { echo E: Could not get lock; exit 100; }; echo upgraded")
	if output, err := Upgrade(t.Context(), h, nil, false); err != nil || output != "upgraded\n" {
		t.Fatalf("got %q, %v", output, err)
	}
}

func TestDnfWaitsForTheLockButNotForEver(t *testing.T) {
	for sleep, succeeds := range map[string]bool{"touch unlocked": true, ":": false} {
		h := hosttest.New(t)
		h.Write("/etc/os-release", rhel)
		h.Fake("sleep", sleep)
		h.Fake("dnf", "[ -e unlocked ] || exit 200")
		if _, err := Upgrade(t.Context(), h, nil, false); (err == nil) != succeeds || !strings.Contains(h.Read("/calls"), "exit_on_lock=True") {
			t.Errorf("with %q: got %v", sleep, err)
		}
	}
}

func TestZypperStatuses(t *testing.T) {
	for body, succeeds := range map[string]bool{
		"exit 102": true, "[ -e again ] && exit 0; touch again; exit 103": true, "exit 104": false, "exit 107": true,
	} {
		h := hosttest.New(t)
		h.Write("/etc/os-release", suse)
		h.Fake("zypper", body)
		if _, err := Upgrade(t.Context(), h, nil, false); (err == nil) != succeeds {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestMissing(t *testing.T) {
	h := hosttest.New(t)
	h.Fake("dpkg-query", "echo installed chrony 1:4.3-2; echo config-files ntp 1; exit 1")
	present := []Package{{"chrony", ""}, {"chrony", "4.3"}, {"chrony", "4.3-2"}, {"chrony", "1:4.3-2"}}
	absent := []Package{{"chrony", "4.30"}, {"chrony", "4"}, {"chrony", "4.3-1"}, {"chrony", "2:4.3-2"}, {"ntp", ""}, {"vim", ""}}
	if got, err := Missing(t.Context(), h, slices.Concat(present, absent)); err != nil || !slices.Equal(got, absent) {
		t.Fatalf("got %v, %v", got, err)
	}
}
