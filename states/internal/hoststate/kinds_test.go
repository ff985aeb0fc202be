package hoststate

import (
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"orchd/engine/state"
	"orchd/modules/ssh"
)

func TestBadArguments(t *testing.T) {
	for words, s := range map[string]state.Validator{
		"not both":           &cmdRun{Command: Command{Script: "a", Argv: []string{"b"}}},
		"give a script":      &cmdLocal{},
		"variable's name":    &cmdRun{Command: Command{Script: "a", Env: map[string]string{"a-b": ""}}},
		"content or source":  &fileManaged{Path: "/a"},
		"absolute":           &fileManaged{Path: "a", Content: new("")},
		"USER":               &fileManaged{Path: "/a", Content: new(""), Owner: "-R"},
		"value missing":      &fileAbsent{Path: "/var/lib/"},
		"top-level":          &fileAbsent{Path: "/etc", Recursive: true},
		"Kubernetes upgrade": &pkgInstalled{Versions: map[string]wantedVersion{"kubelet": {Version: "1.34"}}},
		"package name":       &pkgInstalled{Names: []string{"kubelet-"}},
		"exact":              &pkgInstalled{Versions: map[string]wantedVersion{"a": {Version: "1.*"}}},
		"except":             &pkgUpgraded{Except: []string{"a b"}},
		"systemd unit":       &serviceStopped{Service: Service{Name: "*"}},
		"http://HOST":        &httpWait{URL: "localhost:80", Status: 200},
		"PEM":                &httpWait{URL: "https://a", Status: 200, CA: new("")},
		"more than 0":        &hostReboot{},
	} {
		wantError(t, s.Validate(), words)
	}
}

func TestProbes(t *testing.T) {
	f := newFixture(t)
	if !f.check(&assert{That: true}).Satisfied || !f.check(&sshReady{machines: f}).Satisfied {
		t.Fatal("not satisfied")
	}
	f.intercept = func(ssh.Command) error { return ssh.ErrHostKey }
	for words, s := range map[string]state.State{"too few": &assert{Message: "too few"}, "host key": &sshReady{machines: f}} {
		_, err := s.Check(t.Context(), f.call)
		if wantError(t, err, words); !errors.Is(err, state.ErrPermanent) {
			t.Errorf("%v is not permanent", err)
		}
	}
}

func TestFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts need a Linux host's stat")
	}
	f := newFixture(t)
	name := "new/" + awkward
	path, link := filepath.Join(f.Root, name), filepath.Join(f.Root, "link")
	want := func(content string, mode fs.FileMode) {
		t.Helper()
		entries, _ := os.ReadDir(filepath.Dir(path))
		if info, err := os.Stat(path); err != nil || info.Mode() != mode || f.Read(name) != content || len(entries) != 1 {
			t.Fatalf("got %v, %v, %q beside %v", info, err, f.Read(name), entries)
		}
	}
	f.converge(&fileManaged{Path: path, Content: new(""), machines: f})
	want("", 0o644)
	f.converge(&fileManaged{Path: path, Content: new(""), Mode: new(fs.FileMode(0o400)), machines: f})
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	f.converge(&fileManaged{Path: link, Source: new("a\x00b"), machines: f})
	want("a\x00b", 0o400)

	_, err := f.apply(&fileManaged{Path: path, Content: new("x"), Owner: "no-such-user", machines: f})
	wantError(t, err, "no-such-user")
	f.Fake("cat", "head -c 1")
	_, err = f.apply(&fileManaged{Path: path, Content: new("cut short"), machines: f})
	wantError(t, err, "incomplete")
	f.converge(&fileAbsent{Path: link, machines: f})
	_, err = f.apply(&fileAbsent{Path: filepath.Dir(path), machines: f})
	wantError(t, err, "directory")
	want("a\x00b", 0o400)
	f.converge(&fileAbsent{Path: filepath.Dir(path), Recursive: true, machines: f})
}

func TestServices(t *testing.T) {
	f := newFixture(t)
	f.Write("/active", "failed")
	f.Write("/enabled", "disabled")
	f.Fake("systemctl", `case $1 in
		show) echo LoadState=loaded; echo "ActiveState=$(cat active)"; echo "UnitFileState=$(cat enabled)" ;;
		start) echo active >active ;; stop) echo inactive >active ;; enable | disable) echo "$1d" >enabled ;; esac`)
	unit := Service{Name: "chrony"}
	f.converge(&serviceRunning{unit, false, f})
	f.converge(&serviceRunning{unit, true, f})
	f.converge(&serviceStopped{unit, false, f})
	f.converge(&serviceStopped{unit, true, f})

	// A restart that a reboot cut short is started anew.
	restart := &serviceRestarted{unit, f}
	f.check(restart)
	f.loseReceiptsOnReboot()
	f.Write(bootIDFile, secondBoot+"\n")
	f.call.Repeat = true
	if _, err := restart.Apply(t.Context(), f.call); err != nil || strings.Count(f.Read("/calls"), "restart chrony") != 1 {
		t.Fatalf("got %v after\n%s", err, f.Read("/calls"))
	}

	f.Fake("systemctl", "echo LoadState=not-found; echo ActiveState=inactive")
	_, err := restart.Check(t.Context(), f.call)
	wantError(t, err, "no unit chrony")
}

func TestPackages(t *testing.T) {
	f := newFixture(t)
	f.Write("/status", "installed vim 9\n")
	f.Fake("dpkg-query", "cat status")
	f.Fake("apt-get", `case $* in
		*" -s "*upgrade) [ -e upgraded ] || echo Inst vim ;; *upgrade) touch upgraded ;;
		*" -s "*) ;; *"install chrony=4.3-2") echo installed chrony 4.3-2 >>status ;; esac`)
	f.converge(&pkgInstalled{Names: []string{"vim"}, Versions: map[string]wantedVersion{"chrony": {Version: "4.3-2"}}, machines: f})
	f.converge(&pkgUpgraded{machines: f})
	_, err := f.apply(&pkgInstalled{Names: []string{"virtual"}, machines: f})
	wantError(t, err, "virtual is not installed")
}

func TestAStagingThatWouldFailIsFoundBeforeTheRun(t *testing.T) {
	f := newFixture(t)
	steps := []state.State{&pkgStaged{machines: f}}
	f.call.Run.Steps = func(*state.Host) []state.State { return steps }
	_, err := (&pkgInstallable{machines: f}).Check(t.Context(), f.call)
	wantError(t, err, "has no updater")
}

func TestHTTPWaitGoesThroughTheHost(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 1:
			http.Error(w, "ready", http.StatusServiceUnavailable)
		case 3:
			_, _ = w.Write([]byte("ready"))
		}
	}))
	defer server.Close()
	f := newFixture(t)
	f.dial = func(address string) (net.Conn, error) {
		if address != "127.0.0.1:1" {
			t.Errorf("dialled %s", address)
		}
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	wait := &httpWait{URL: "https://me:secret@127.0.0.1:1/", Status: 200, Contains: "ready", CA: &ca, Timeout: time.Minute, machines: f}
	if verdict := f.check(wait); !verdict.Satisfied || requests.Load() != 3 || strings.Contains(verdict.Note, "secret") {
		t.Fatalf("got %+v after %d requests", verdict, requests.Load())
	}
	f.dial = func(string) (net.Conn, error) { return nil, ssh.ErrForwardingRefused }
	if _, err := wait.Check(t.Context(), f.call); !errors.Is(err, state.ErrPermanent) {
		t.Fatalf("got %v", err)
	}
}
