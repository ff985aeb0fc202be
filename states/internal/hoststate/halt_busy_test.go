package hoststate

import (
	"errors"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host/hosttest"
	"orchd/modules/ssh"
)

func TestARebootWaitsForAnotherProgramsTransaction(t *testing.T) {
	busy := func(r *rig) {
		r.Write("/run/zypp.pid", "7")
		r.Write("/proc/7/comm", "zypper")
		r.looks = []look{{bootID: hosttest.BootID}}
	}
	haltTest(t, "and then makes its last checks again", func(t *testing.T, r *rig) {
		busy(r)
		r.intercept = func(cmd ssh.Command) error {
			if order := cmd.Env["ORCHD_VERB"] != ""; order && r.Read("/run/zypp.pid") == "" {
				r.looks = []look{{bootID: secondBoot}}
			} else if !order && r.ordered {
				r.Write("/run/zypp.pid", "")
			}
			return nil
		}
		if _, err := r.apply(r.reboot()); err != nil || r.Read("/calls") != "systemctl reboot\n" {
			t.Fatalf("got %v after %q", err, r.Read("/calls"))
		}
		r.wantEvents("quorum drained record1 reboot done " + wholeReboot)
	})
	haltTest(t, "but not for ever", func(t *testing.T, r *rig) {
		busy(r)
		for _, halt := range []state.State{r.reboot(), r.poweroff()} {
			_, err := r.apply(halt)
			if wantError(t, err, "zypper (PID 7) is changing packages"); !errors.Is(err, state.ErrRefused) || r.Read("/calls") != "" {
				t.Fatalf("got %v after %q", err, r.Read("/calls"))
			}
		}
	})
}
