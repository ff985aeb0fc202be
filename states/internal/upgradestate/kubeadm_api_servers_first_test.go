package upgradestate

import (
	"testing"

	"orchd/engine/state"
)

func TestNoKubeletStartsBehindAControlPlaneThatWasLeftOut(t *testing.T) {
	run, waiting := callOnCP1().Run, []*state.Host{{Name: "w1"}}
	for _, h := range run.Hosts {
		run.Add("kubeadm.upgrade_control_plane", kubeadmUpgradeControlPlaneKind(nil).Traits, h)
	}
	for cp2, started := range map[string]int{oldVersion: 0, newVersion: 1} {
		policy := &apiServersFirst{Goal{Version: newVersion, world: &fakeWorld{configured: newVersion, cp1: newVersion, cp2: cp2}}}
		ruling, err := policy.Admit(t.Context(), &state.Queue{Run: run, Waiting: waiting, Candidates: waiting, LeftOut: []string{"cp2"}})
		if err != nil || len(ruling.Start) != started || len(ruling.LeaveOut) != 1-started {
			t.Errorf("cp2 at %s: got %+v, %v", cp2, ruling, err)
		}
	}
}
