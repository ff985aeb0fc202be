package host

import (
	"slices"
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
)

var newKubelet = KubeRelease{Version: "1.34.3", Names: []string{"kubelet", "kubectl"}}

// These fakes keep their holds in the file "holds", and refuse to install a kubelet that is held.
const (
	fakeAptMark = `verb=$1; shift
		case $verb in
		showhold) cat holds ;;
		hold) printf '%s\n' "$@" >>holds ;;
		unhold) for name; do grep -vx "$name" holds >rest; mv rest holds; done ;;
		esac`
	fakeAptGet = `case $* in *" install kubelet=1.34.3-* kubectl=1.34.3-*") ! grep -q kubelet holds && . ./install ;; *" install "*) exit 9 ;; esac`
	fakeDnf    = `case $* in
		*"versionlock list") cat holds ;;
		*"versionlock delete kubelet-0:1.33.4-1.*") grep -v kubelet-0 holds >rest; mv rest holds ;;
		*"versionlock add kubelet") echo 'kubelet-0:1.34.3-1.*' >>holds ;;
		*disable_excludes=all*" install kubelet-1.34.3 kubectl-1.34.3") ! grep -q kubelet-0 holds && . ./install ;;
		*makecache) ;;
		*) exit 9 ;;
		esac`
	fakeDnf5 = `case $* in
		*"versionlock list") cat holds ;;
		*"versionlock delete kubelet") grep -v kubelet holds >rest; mv rest holds ;;
		*"versionlock add kubelet") echo 'Package name: kubelet' >>holds ;;
		*" install "*) ! grep -q kubelet holds && . ./install ;;
		esac`
)

func TestHoldsAreLiftedAndPutBack(t *testing.T) {
	for name, c := range map[string]struct{ release, dnf, before, after string }{
		"apt":   {debian, "", "kubeadm\nkubelet\nvim\n", "kubeadm\nvim\nkubelet\n"},
		"dnf":   {rhel, fakeDnf, "kubelet-0:1.33.4-1.*\nkubelet-extras-0:1-1.*\n", "kubelet-extras-0:1-1.*\nkubelet-0:1.34.3-1.*\n"},
		"dnf 5": {rhel, fakeDnf5, "Package name: kubelet\nPackage name: vim\n", "Package name: vim\nPackage name: kubelet\n"},
	} {
		for _, install := range []string{"true", "false", "kill -KILL $(cat script)"} {
			t.Run(name+"/"+install, func(t *testing.T) {
				h := hosttest.New(t)
				h.Write("/etc/os-release", c.release)
				h.Write("/holds", c.before)
				h.Write("/install", install)
				h.Fake("apt-mark", fakeAptMark)
				h.Fake("apt-get", fakeAptGet)
				h.Fake("dnf", c.dnf)
				h.Fake("dpkg", "")
				h.Fake("sync", "echo $PPID >script") // the shell that is about to lift the holds

				if _, err := newKubelet.Install(t.Context(), h); (err == nil) != (install == "true") {
					t.Fatalf("got %v after\n%s", err, h.Read("/calls"))
				}
				killed := strings.HasPrefix(install, "kill")
				if lifted, err := HoldsLifted(t.Context(), h); err != nil || lifted != killed {
					t.Fatalf("lifted: %v, %v", lifted, err)
				}
				if killed {
					if err := RestoreHolds(t.Context(), h); err != nil {
						t.Fatal(err)
					}
				}
				if lifted, _ := HoldsLifted(t.Context(), h); lifted || h.Read("/holds") != c.after {
					t.Errorf("lifted: %v; the holds are\n%s\nafter\n%s", lifted, h.Read("/holds"), h.Read("/calls"))
				}
			})
		}
	}
}

func TestZypperLiftsLocksInACopy(t *testing.T) {
	const locks = "type: package\nsolvable_name: kube*let\n\ntype: package\nsolvable_name: vim\n"
	h := hosttest.New(t)
	h.Write("/etc/os-release", suse)
	h.Write("/etc/zypp/locks", locks)
	h.Fake("zypper", `case $* in *"install --name kubelet=1.34.3 kubectl=1.34.3") grep solvable_name tmp.*/locks ;; esac`)
	inForce, err := newKubelet.Install(t.Context(), h)
	if want := "solvable_name: vim\nsolvable_name: orchd-none\nsolvable_name: kubeadm\n"; err != nil || inForce != want {
		t.Errorf("got %q, %v; want %q", inForce, err, want)
	}
	if got := h.Read("/etc/zypp/locks"); got != locks {
		t.Errorf("the host's own locks became %q", got)
	}
}

func TestKubectlIsUpgradedOnlyWhereItIsInstalled(t *testing.T) {
	for installed, want := range map[string][]string{
		"kubelet 1.33.4-1.1":                      {"kubelet"},
		"kubelet 1.34.3-1.1":                      nil,
		"kubelet 1.34.30-1.1":                     {"kubelet"},
		"kubelet 1.34.3-1.1' 'kubectl 1.33.4-1.1": {"kubectl"},
	} {
		h := hosttest.New(t)
		h.Fake("dpkg-query", `printf 'installed %s\n' '`+installed+`'`)
		if got, err := newKubelet.Behind(t.Context(), h); err != nil || !slices.Equal(got.Names, want) {
			t.Errorf("%s: got %v, %v", installed, got, err)
		}
	}
}
