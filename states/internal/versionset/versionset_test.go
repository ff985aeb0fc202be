package versionset

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/host/hosttest"
)

// apt offers the lines of the file "offers", the best first, less those that the preferences bar.
const apt = `for word; do case $word in Dir::Etc::Preferences=*) barred=$(tr '\n' ' ' <"${word#*=}") ;; --print-uris | update) exit ;; esac; done
while read -r name version; do
	case "$seen $barred" in *"<$name>"* | *"Package: $name Pin: version $version "*) continue ;; esac
	seen="$seen <$name>"
	echo "Inst $name [0] ($version main [all])"
done <offers`

type fleet struct {
	t      *testing.T
	dir    string
	hosts  []*state.Host
	shells []*hosttest.Host

	transaction host.Transaction
}

// newFleet notes what each host is offered.
func newFleet(t *testing.T, offers ...string) *fleet {
	f := &fleet{t: t, dir: t.TempDir()}
	for i, offer := range offers {
		shell := hosttest.New(t)
		shell.Fake("apt-get", apt)
		shell.Fake("dpkg-query", "")
		f.hosts, f.shells = append(f.hosts, &state.Host{Name: fmt.Sprint("worker", i+1), Group: "workers"}), append(f.shells, shell)
		f.offer(i, offer)
		resolution, err := host.Transaction{}.Resolve(t.Context(), shell, true)
		if err := errors.Join(err, Open(f.dir, nil).Note(f.hosts[i], "upgrade", resolution)); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func (f *fleet) offer(i int, offers string) {
	f.shells[i].Write("/offers", strings.ReplaceAll(offers, ",", "\n")+"\n")
}

// want asks a Set that is opened afresh, as after a resume.
func (f *fleet) want(i int, want string) {
	f.t.Helper()
	c, err := Open(f.dir, f.hosts).Confine(f.t.Context(), f.shells[i], f.hosts[i], "upgrade", f.transaction)
	got := fmt.Sprint(c.Packages, c.Warnings)
	if err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, want) {
		f.t.Errorf("%s: got %s, want %s", f.hosts[i].Name, got, want)
	}
}

func TestWhatIsPublishedLaterStaysOut(t *testing.T) {
	f := newFleet(t, "a 2,b 2")
	f.offer(0, "a 4,a 3,a 2,b 2,c 1")
	f.want(0, "[a=2 b=2] []")
}

func TestAWithdrawnVersionStopsTheHost(t *testing.T) {
	f := newFleet(t, "a 2,b 2")
	f.offer(0, "a 3,b 2")
	f.want(0, "a 2, which this run installs, is no longer offered")
}

func TestAPackageThatIsNoLongerDueIsMissedUnlessItIsInstalled(t *testing.T) {
	f := newFleet(t, "a 2,b 2")
	f.offer(0, "b 2")
	f.shells[0].Fake("dpkg-query", "echo installed a 2")
	f.want(0, "[b=2] []")
	f.shells[0].Fake("dpkg-query", "echo installed a 1")
	f.want(0, "[b=2] [it keeps other versions than this run's, since it is not offered a=2]")
}

func TestAHostThatIsOfferedLessThanItsGroupGetsAWarning(t *testing.T) {
	f := newFleet(t, "a 2,b 2,c 2", "b 2")
	f.shells[1].Fake("dpkg-query", "echo installed a 1")
	f.want(1, "[b=2] [it keeps other versions than this run's, since it is not offered a=2]")
}

func TestAnInstallTakesTheHostsOwnVersionWhereItCannotHaveTheGroups(t *testing.T) {
	f := newFleet(t, "a 2", "a 3", "a 3")
	f.transaction.Install = []host.Package{{Name: "a"}}
	f.want(0, "[a=2] [it cannot have the versions of the rest of its group, and gets a=2]")
}

func TestHostsWithNewSourcesFollowTheFirstOfThem(t *testing.T) {
	f := newFleet(t, "a 2", "a 2", "a 2", "a 2")
	set := Open(f.dir, f.hosts)
	for _, late := range []struct {
		host         int
		offers, want string
	}{{2, "a 5", "[a=5]"}, {0, "a 6,a 5,library 1", "[a=5 library=1]"}, {1, "a 6,a 5", "[a=5]"}} {
		h, shell := f.hosts[late.host], f.shells[late.host]
		shell.Write("/etc/apt/sources.list", "deb file:/new ./\n")
		f.offer(late.host, late.offers)
		resolution, err := f.transaction.Resolve(t.Context(), shell, true)
		if err := errors.Join(err, set.NoteLate(h, "upgrade", resolution)); err != nil {
			t.Fatal(err)
		}
		if c, err := set.Confine(t.Context(), shell, h, "upgrade", f.transaction); err != nil || fmt.Sprint(c.Packages) != late.want {
			t.Errorf("%s: got %v, %v", h.Name, c.Packages, err)
		}
		f.want(late.host, late.want)
	}
	f.want(3, "[a=2] []")
}

func TestAGroupGetsTheVersionThatMostOfItWasOffered(t *testing.T) {
	f := newFleet(t, "a 3,a 2", "a 2", "a 2", "a 9,b 1")
	f.want(0, "[a=2] []")
	f.want(1, "[a=2] []")
	f.want(3, "[b=1] [held back, since the rest of its group gets another version: a (offered 9 here, 2 elsewhere)]")
	f.hosts[3].Group = "gpu"
	f.want(3, "[a=9 b=1] []")
}

func TestOtherSourcesOrHoldsVoidWhatWasNoted(t *testing.T) {
	f := newFleet(t, "a 2", "a 2")
	f.shells[1].Fake("dpkg-query", "echo hold b")
	f.want(1, ErrUnknown.Error())
	f.shells[0].Write("/etc/apt/sources.list.d/new.list", "deb file:/new ./\n")
	f.want(0, ErrUnknown.Error())
}

func TestADamagedRecordIsNotTakenForNone(t *testing.T) {
	for _, text := range []string{"", "{}", `{"format": 2, "steps": {}}`} {
		f := newFleet(t, "a 2")
		if err := os.WriteFile(f.dir+"/worker1.json", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		f.want(0, "the package versions of this run cannot be read from")
	}
}

func TestTheFirstFormatOpens(t *testing.T) {
	set := Open("../../../testdata/formats/packages-v1", []*state.Host{{Name: "worker1", Group: "workers"}})
	agreed, err := set.vote(peerage{group: "workers", step: "upgrade", platform: "debian 12 x86_64"})
	if err != nil || fmt.Sprint(agreed) != "map[libssl3:3.0.15-1~deb12u1 openssl:3.0.15-1~deb12u1]" {
		t.Errorf("got %v, %v", agreed, err)
	}
}
