package host

import (
	"slices"
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
)

func TestPendingAndWhatIsKept(t *testing.T) {
	for _, c := range []struct {
		program, release, body string
		told                   []string
	}{
		{"apt-get", debian, `cat tmp.*/preferences >>calls
			printf '%s\n' 'Inst libstdc++6 [1] (2 Debian [amd64])' 'Inst python3.11 (2 Debian [amd64])' 'Conf libstdc++6 (2)'`,
			[]string{"Package: kubelet kubeadm kubectl chrony\nPin: version *\nPin-Priority: -1\n\nown pin", "--force-confold"}},
		{"dnf", rhel, `case $* in *check-update) printf '%s\n' '' 'libstdc++6.x86_64 2-1 base' 'libstdc++6.i686 2-1 base' \
			'python3.11.x86_64' '     2-1 base' 'Security: kernel-5.1 is installed' 'Obsoleting Packages' '    old.noarch 1-1 @base'; exit 100; esac`,
			[]string{"--exclude=kubelet --exclude=kubeadm --exclude=kubectl --exclude=chrony"}},
		{"zypper", suse, `cat tmp.*/locks >>calls
			printf '%s\n' 'S | Repository | Name | Current' '--+--' 'v | Main OSS | libstdc++6 | 1' 'v  | x | python3.11 | 1' 'vl | x | held | 1'`,
			[]string{"own lock", "solvable_name: kubelet", "solvable_name: chrony"}},
	} {
		t.Run(c.program, func(t *testing.T) {
			h := hosttest.New(t)
			h.Write("/etc/os-release", c.release)
			h.Write("/etc/apt/preferences", "own pin")
			h.Write("/etc/zypp/locks", "own lock")
			h.Fake(c.program, c.body)
			except := []string{"chrony"}
			report, err := Inspect(t.Context(), h, InspectOptions{Packages: true, Except: except})
			if err != nil || !slices.Equal(report.Pending, []string{"libstdc++6", "python3.11"}) {
				t.Fatalf("got %+v, %v", report, err)
			}
			listing := h.Read("/calls")
			h.Write("/calls", "")
			if _, err := Upgrade(t.Context(), h, except, false); err != nil {
				t.Fatal(err)
			}
			for _, want := range c.told {
				if upgrade := h.Read("/calls"); !strings.Contains(listing, want) || !strings.Contains(upgrade, want) {
					t.Errorf("%q is missing from\n%s\nor\n%s", want, listing, upgrade)
				}
			}
		})
	}
}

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

func TestAptRefusesToRemoveTheKubelet(t *testing.T) {
	h := hosttest.New(t)
	h.Fake("apt-get", "echo 'Remv kubelet [1.33.4]'")
	_, err := Install(t.Context(), h, []Package{{Name: "rival"}})
	if err == nil || !strings.Contains(err.Error(), "would remove kubelet") || strings.Count(h.Read("/calls"), "install") != 1 {
		t.Fatalf("got %v after\n%s", err, h.Read("/calls"))
	}
}

func TestZypperStatuses(t *testing.T) {
	for body, succeeds := range map[string]bool{
		"exit 102": true, "[ -e again ] && exit 0; touch again; exit 103": true, "exit 104": false, "exit 107": false,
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
