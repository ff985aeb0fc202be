package hoststate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/site"
)

// takenBack is the run that the undo kinds take back: that of `orchd rollback`, or else their own.
func takenBack(call *state.Call) string { return cmp.Or(call.Host.ChangedBy, call.Run.ID) }

func readUndo(ctx context.Context, s *site.Site, call *state.Call) (*host.Undo, error) {
	conn := siteMachines{s}.connect(call.Host)
	if _, err := liveBootID(ctx, conn); err != nil {
		return nil, fmt.Errorf("%s cannot be rolled back while it does not answer: %w", call.Host.Name, err)
	}
	return host.ReadUndo(ctx, conn, takenBack(call))
}

// Choices holds the arguments that undo.possible and undo.restore share.
type Choices struct {
	Overwrite []string `yaml:"overwrite" doc:"Paths and packages to put back although they have changed since the run."`
	Leave     []string `yaml:"leave" doc:"Paths and packages to leave as they are."`
}

// foresee fails if the rollback would write over somebody else's work.
func (c Choices) foresee(undo *host.Undo, call *state.Call) (host.Rollback, error) {
	plan := undo.Foresee(host.Choices(c))
	if len(plan.Touched) == 0 || undo.Restored() {
		return plan, nil
	}
	return plan, state.Permanent(fmt.Errorf("a later run or a person has changed %s on %s since run %s; roll that later run back first, "+
		"or give `orchd rollback %[3]s` leave=%[4]s to keep that, or overwrite=%[4]s to lose it",
		strings.Join(plan.Touched, ", "), call.Host.Name, takenBack(call), strings.Join(plan.Touched, ",")))
}

func editRecord(ctx context.Context, s *site.Site, h *state.Host, edit kube.RecordEdit) error {
	client, err := s.Kube()
	if err != nil {
		return err
	}
	return client.EditRecord(ctx, h.Name, h.Node, edit)
}

// recordNeeds asks for the ConfigMap only where a host has no Node to keep its record.
func recordNeeds(_ *state.Run, hosts []*state.Host) []kube.Permission {
	for _, h := range hosts {
		if !h.Node && !h.Spare {
			return kube.ToKeepLedger
		}
	}
	return nil
}
