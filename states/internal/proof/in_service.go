package proof

import (
	"context"
	"errors"

	"orchd/engine/state"
)

// InService begins an Exam of a Node that has been proved and put back. It starts no pod, and has no change to wait out.
func (p *Prover) InService(call *state.Call, h *state.Host) *Exam {
	e := p.Examine(call, h, false)
	e.inService = true
	return e
}

// LookAgain reads the Node's health, and takes a Look.
func (e *Exam) LookAgain(ctx context.Context) error {
	client, err := e.prover.world.Kube()
	if err != nil {
		return err
	}
	health, err := e.survey(ctx, client)
	if err != nil {
		return err
	}
	if err = e.Look(ctx, health, func(context.Context) error { return nil }); errors.Is(err, ErrLookAgain) {
		return nil
	}
	return err
}

// WasBroken reports whether the Resident with that key did not work before the change. It knows that after the first look.
func (e *Exam) WasBroken(key string) bool { return e.before.Excuses(key) }

// UnitWasBroken does the same for a unit.
func (e *Exam) UnitWasBroken(name string) bool { return e.before.Excuses(unitKey(name)) }
