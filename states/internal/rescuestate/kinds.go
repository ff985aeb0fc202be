// Package rescuestate holds the rescue.* kinds, which work without the API and without a quorum.
// No quorum can guard them, so each acts only where a diagnosis has prescribed it.
package rescuestate

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{
		rescueAloneKind(s), rescueHaltedKind(s), rescueRecoveredKind(s), rescueFurnishedKind(s), rescueStagedKind(s), rescueSwappedKind(s),
		rescuePutBackKind(s), rescueRetiredKind(s), rescueRenewedKind(s), rescueStartedKind(s), rescuePodMendedKind(s),
		rescueExpelledKind(s), rescueRejoinedKind(s), rescueTidiedKind(s), rescueProvenKind(s), rescueKubeconfigKind(s),
	}
}

// patience bounds each wait.
const patience = 5 * time.Minute

func onHost(name, doc string, newStep func() state.State) kit.Kind {
	return kit.Kind{Name: name, Doc: doc, Scope: state.Targeted, Traits: state.Login | state.Disrupts, GuardsItself: true, New: newStep}
}

// A step is what the kinds share.
type step struct {
	site          *site.Site
	remedy, would string
}

func (s step) Check(_ context.Context, call *state.Call) (state.Verdict, error) {
	return state.Verdict{Note: s.would}, prescribed(call, s.remedy)
}

func prescribed(call *state.Call, remedy string) error {
	if call.Host == nil && len(getting(call, remedy)) > 0 || call.Host != nil && gets(call.Host, remedy) {
		return nil
	}
	return state.Permanent(fmt.Errorf("no diagnosis has prescribed the remedy %q here; this step is for `orchd rescue`", remedy))
}

func gets(h *state.Host, remedy string) bool { return slices.Contains(h.Remedies, remedy) }

func getting(call *state.Call, remedy string) []*state.Host {
	return slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool { return !gets(h, remedy) })
}

// sound returns the control planes through which etcd and the API are reached.
func sound(call *state.Call) []*state.Host {
	return slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool {
		return !h.HasRole(state.RoleControlPlane) || h.Down != "" || gets(h, triage.Replace) || gets(h, triage.Retire)
	})
}

//go:embed host.sh
var hostFunctions string

type env = map[string]string

// run runs a script that may use the functions of host.sh.
func (s step) run(ctx context.Context, call *state.Call, script string, more env, stdin string) (string, error) {
	all := env{"ORCHD_RUN": call.Run.ID, "ORCHD_KEPT": triage.KeptDir + "/" + call.Run.ID}
	maps.Copy(all, more)
	return host.Execute(ctx, s.site.SSH(call.Host), ssh.Command{Script: layout.SearchPath + triage.PodFunctions + hostFunctions + script, Env: all, Stdin: stdin})
}

// runInData is run for a script that works on etcd's folder.
func (s step) runInData(ctx context.Context, call *state.Call, script string, stdin string) error {
	member, _, err := triage.ReadPod(ctx, s.site.SSH(call.Host), layout.Etcd)
	if err == nil {
		facts := call.Host.Facts
		_, err = s.run(ctx, call, script, env{
			"ORCHD_DATA": triage.DataDir(member), "ORCHD_WORKED": facts[triage.WorkedFact], "ORCHD_UNDOES": facts[triage.UndoesFact],
			"ORCHD_UNTIDY": strings.Join(kit.Names(getting(call, triage.Tidy)), " "),
		}, stdin)
	}
	return err
}

// workDir is where the admin node keeps the run's database, until the hosts have it.
func (s step) workDir(call *state.Call) string {
	return filepath.Join(s.site.StateDir(), "rescue", call.Run.ID)
}

func (s step) database(call *state.Call) string { return filepath.Join(s.workDir(call), "etcd.db") }

func changed(note string, err error) (state.Outcome, error) {
	if err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: note}, nil
}
