package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// wantProblems fails unless status has just these, each as "KIND HOST", and each with a remedy.
func (a *admin) wantProblems(flags []string, want ...string) {
	a.t.Helper()
	var status struct {
		Problems []struct{ Kind, Host, Message, Remedy string }
	}
	p := a.orchd(min(3*len(want), 3), append([]string{"status", "--check", "-o", "json"}, flags...)...)
	if err := json.Unmarshal([]byte(p.stdout.String()), &status); err != nil {
		a.t.Fatal(err)
	}
	var got []string
	for _, problem := range status.Problems {
		if got = append(got, strings.TrimSpace(problem.Kind+" "+problem.Host)); problem.Remedy == "" || problem.Message == "" {
			a.t.Errorf("%+v lacks a part", problem)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		a.t.Errorf("got the problems %q, want %q:\n%s", got, want, p.output())
	}
}

func TestStatusNamesEachProblemWithItsRemedy(t *testing.T) {
	a := newCluster(t, size(3, 2), faults("certificate-expired=cp1", "etcd-down=cp3", "down=worker2"))
	a.wantProblems(nil, "certificate cp1", "down worker2", "etcd cp3")
	a.orchd(0, "status").says("2 of 3 members healthy", "of 2048 MiB; no alarm", "expired on", "orchd run renew-certs", "orchd remove worker2 --force")
}

func TestDoctorFailsOnWhatWouldRefuseAnUpdate(t *testing.T) {
	a := newCluster(t, size(1, 2), faults("certificate-expired=cp1", "stuck-budget"))
	a.orchd(3, "doctor").says("expired on", "drains")
}

func TestStatusSeesARunThatAnotherMachineHasPaused(t *testing.T) {
	a := newCluster(t, workersOnly)
	elsewhere := []string{a.elsewhere()}
	a.wantProblems(elsewhere)
	a.orchd(6, "run", "update", "pause_after=canary")
	a.wantProblems(nil, "run")
	a.wantProblems(elsewhere, "run")
	a.orchd(0, "status", elsewhere[0]).says("(update)", "was paused")
	a.orchd(0, "resume")
	a.wantProblems(elsewhere)
}

func TestAnEditedFileIsDriftAndStaleOnlyOnRequest(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("*"), withConfig(pillarFile))
	a.write("pillar.yaml", "groups: {workers: {spec: {files: {/etc/my site: {content: one, mode: 0640}, /etc/old: {absent: true}}}}}")
	a.wantProblems(nil)
	for _, worker := range []string{"worker1", "worker2", "worker3"} {
		a.onHost(worker, "printf one >'/etc/my site'; chmod 640 '/etc/my site'")
	}
	a.orchd(0, "adopt")
	a.wantProblems(nil)

	a.onHost("worker1", "echo two >>'/etc/my site'")
	a.onHost("worker2", "touch /etc/old")
	a.wantProblems(nil, "drift worker1", "drift worker2")
	a.orchd(0, "status").says("not as the spec says: /etc/my site", noUpdateRequired)
	a.orchd(0, "run", "update")
	a.wantUntouched()
	a.orchd(0, "run", "update", "drift=true")
	a.wantReboots("worker1", "worker2")
	a.wantProblems(nil)
}
