package hoststate

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/modules/host"
)

func (f *fixture) undo() *host.Undo {
	f.t.Helper()
	undo, err := host.ReadUndo(f.t.Context(), f, f.call.Run.ID)
	if err != nil {
		f.t.Fatal(err)
	}
	return undo
}

func (f *fixture) restore() {
	f.t.Helper()
	undo := f.undo()
	if _, err := undo.Restore(f.t.Context(), f, f, undo.Foresee(host.Choices{})); err != nil {
		f.t.Fatal(err)
	}
}

func newKeepingFixture(t *testing.T) *fixture {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts need a Linux host's stat")
	}
	f := newFixture(t)
	f.Fake("systemctl", "")
	return f
}

func TestFilesAndLinksArePutBackOnce(t *testing.T) {
	f := newKeepingFixture(t)
	f.Write(awkward, "old\x00")
	path, link := filepath.Join(f.Root, awkward), filepath.Join(f.Root, "link")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	write := &fileManaged{Path: link, Content: new("new"), Mode: new(os.FileMode(0o644)), machines: f}
	f.converge(write)
	if _, err := write.Apply(t.Context(), f.call); err != nil { // as after a crash
		t.Fatal(err)
	}
	f.converge(&fileAbsent{Path: link, machines: f})
	if f.undo().RebootDue() {
		t.Error("a reboot is due before any")
	}
	f.Write(bootIDFile, secondBoot+"\n")
	f.restore()
	target, _ := os.Readlink(link)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || f.Read(awkward) != "old\x00" || target != path || !f.undo().RebootDue() {
		t.Fatalf("got %v, %v, %q and a link to %q", info, err, f.Read(awkward), target)
	}
	if err := f.undo().Close(t.Context(), f); err != nil || f.undo().Pending() {
		t.Fatal("still pending:", err)
	}

	// A resumed run begins anew.
	f.Write(awkward, "mended")
	f.converge(write)
	f.restore()
	if f.Read(awkward) != "mended" {
		t.Errorf("got %q", f.Read(awkward))
	}
}

func TestARollbackThatFailsIsRemembered(t *testing.T) {
	f := newKeepingFixture(t)
	f.converge(&fileManaged{Path: filepath.Join(f.Root, "file"), Content: new("new"), machines: f})
	f.Fake("systemctl", "exit 1")
	undo := f.undo()
	if _, err := undo.Restore(t.Context(), f, f, undo.Foresee(host.Choices{})); err == nil || !undo.Stands() {
		t.Fatal("got", err)
	}
	if undo = f.undo(); undo.Stands() || !undo.Pending() || len(undo.Restorations) != 1 {
		t.Errorf("got %+v", undo)
	}
}

func TestOldRunsArePruned(t *testing.T) {
	f := newKeepingFixture(t)
	today := time.Now().UTC().Format("20060102")
	ids := func(names string) (all []string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, today+"-"+name)
		}
		return all
	}
	for _, step := range []struct{ add, want []string }{
		{append([]string{"20200101-a"}, ids("a")...), ids("a")},
		{ids("b c d e f g"), ids("c d e f g")},
	} {
		for _, id := range step.add {
			f.call.Run.ID = id
			f.converge(&fileManaged{Path: filepath.Join(f.Root, "file"), Content: &id, machines: f})
		}
		if got, err := host.UndoRuns(t.Context(), f); err != nil || !slices.Equal(got, step.want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestNoChangeWithoutAWayBack(t *testing.T) {
	f := newKeepingFixture(t)
	f.Fake("id", "echo 0")
	f.Write("/var/lib/orchd", "in the way")
	f.Write("/file", "old")
	path := filepath.Join(f.Root, "file")
	_, err := f.apply(&fileManaged{Path: path, Content: new("new"), machines: f})
	if wantError(t, err, "this change was not made"); f.Read("/file") != "old" {
		t.Error("the file was written")
	}
	// That may be what makes room.
	if f.converge(&fileAbsent{Path: path, machines: f}); len(f.warnings) != 1 {
		t.Errorf("warned %q", f.warnings)
	}
}

func TestAPackageThatCannotBeHadStays(t *testing.T) {
	f := newKeepingFixture(t)
	f.Write("/status", "installed vim 8\n")
	f.Fake("dpkg", "")
	f.Fake("dpkg-query", "cat status")
	f.Fake("apt-get", `case $* in *download*) exit 100 ;; *" -s "*) ;; *"install vim=9") echo installed vim 9 >status ;; esac`)
	f.converge(&pkgInstalled{Versions: map[string]wantedVersion{"vim": {Version: "9"}}, machines: f})
	if plan := f.undo().Foresee(host.Choices{}); !slices.Equal(plan.Lost, []string{"vim=8"}) || len(f.warnings) != 1 {
		t.Errorf("got %+v, and the warnings %q", plan, f.warnings)
	}
	if f.restore(); f.undo().Whole() {
		t.Error("the rollback counts as whole")
	}
}

func TestAbsentSparesWhatNeedsThePackage(t *testing.T) {
	f := newKeepingFixture(t)
	f.Fake("dpkg", "")
	f.Fake("dpkg-query", "echo installed socat 1")
	f.Fake("apt-get", `case $* in *" -s "*remove*) echo "Remv kubelet [1]"; echo "Remv socat [1]" ;; *remove*) touch removed ;; esac`)
	_, err := f.apply(&pkgInstalled{Versions: map[string]wantedVersion{"socat": {Absent: true}}, machines: f})
	wantError(t, err, "would also remove kubelet")
	if _, err := os.Stat(filepath.Join(f.Root, "removed")); err == nil {
		t.Error("it was removed")
	}
}

// The sample was rolled back once, resumed, and cut short in the middle of a line.
func TestTheFirstUndoFormatOpens(t *testing.T) {
	f := newKeepingFixture(t)
	f.call.Run.ID = "20261229-020000-k3up"
	if err := os.CopyFS(filepath.Join(f.Root, "var/lib/orchd/undo"), os.DirFS("../../../testdata/formats/undo-v1")); err != nil {
		t.Fatal(err)
	}
	f.Fake("dpkg-query", "echo installed chrony 4.4-1")
	undo := f.undo()
	plan := undo.Foresee(host.Choices{})
	if got := describeRollback(plan); got != "files /etc/orchd-sample.conf; packages chrony; units kubelet, cron" || plan.Touched != nil || !undo.RebootDue() {
		t.Errorf("got %q, %+v", got, plan)
	}
	if len(undo.Restorations) != 1 || undo.Restorations[0].Upgrades["openssl"] != "3.0.15-1" || !slices.Equal(undo.Restorations[0].Parts, undo.Parts()) {
		t.Errorf("got %+v", undo.Restorations)
	}

	f.Write("/var/lib/orchd/undo/later/log", "begin 2 .\n")
	_, err := host.ReadUndo(t.Context(), f, "later")
	wantError(t, err, "needs a newer orchd")
}
