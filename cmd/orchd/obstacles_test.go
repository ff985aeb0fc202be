package main

import (
	"slices"
	"testing"

	"orchd/cmd/internal/sandbox"
)

func TestWhatWouldFailAfterTheDrainIsSaidBeforeIt(t *testing.T) {
	a := newCluster(t, size(1, 2), withTiming(""))
	wantRefusal := func(words ...string) {
		for _, command := range [][]string{{"doctor"}, {"plan", "update"}, {"run", "update"}} {
			a.orchd(3, command...).says(words...)
		}
		a.wantUntouched()
	}
	a.setTiming("spec: {packages: {no-such: ''}}")
	wantRefusal("no-such cannot be installed")

	a.setTiming("spec: {packages: {jq: ''}}")
	a.mustRun("worker2", "systemctl disable kubelet")
	wantRefusal("worker2", "systemctl enable kubelet")
	a.orchd(0, "plan", "update", "ignore_obstacles=units").says("systemctl enable kubelet")
	a.orchd(2, "plan", "update", "ignore_obstacles=unit").says(`no check "unit"`)
	a.orchd(0, "plan", a.write("mend.yaml", "extends: update\nblocks: {prepare: [service.running: {name: kubelet, enable: true}]}"))
}

func TestAScriptMayAddTheSourceOfAPackage(t *testing.T) {
	a := newCluster(t, size(1, 1))
	roll := a.write("roll.yaml", "extends: roll\nblocks: {change: [cmd.run: add-source, pkg.installed: no-such]}")
	a.orchd(0, "plan", roll).says("unless an earlier step mends this, no-such cannot be installed")
}

// An update that was staged boots, unless there is a file /var/bad.
const becomeFlatcar = `cat >/etc/os-release <<'END'
ID=flatcar VERSION_ID=1
if [ -e /var/new ] && [ ! -e /run/staged ] && [ ! -e /var/bad ]; then VERSION_ID=2; fi
END
cat >/usr/local/bin/update_engine_client <<'END'
if [ "$1" = -update ]; then touch /var/new /run/staged && logger staged; exit; fi
if [ -e /run/staged ]; then printf 'CURRENT_OP=UPDATE_STATUS_UPDATED_NEED_REBOOT\nNEW_VERSION=2\n'; else echo CURRENT_OP=UPDATE_STATUS_IDLE; fi
END
chmod +x /usr/local/bin/update_engine_client`

func TestAnUpdateIsStagedBeforeTheDrainAndMustBoot(t *testing.T) {
	a := newCluster(t, size(1, 2))
	a.mustRun("worker1", becomeFlatcar)
	a.mustRun("worker2", becomeFlatcar+"; touch /var/bad")
	a.orchd(1, "run", "update", "packages=true", "--limit", "L@worker1,worker2").says("worker2 came back on version 1, although version 2 was staged")
	want := []string{"worker1 staged", "worker1 cordon", "worker1 reboot", "worker1 uncordon", "worker2 staged", "worker2 cordon", "worker2 reboot"}
	if got := a.story(sandbox.EventLog, sandbox.EventCordon, sandbox.EventReboot, sandbox.EventUncordon); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
