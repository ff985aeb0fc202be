package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/site"
)

// DueOnce is the verdict of a Check, in another package, whose Apply runs one script through Repeatable.
func DueOnce(ctx context.Context, s *site.Site, call *state.Call, note string) (state.Verdict, error) {
	return dueOnce(ctx, siteMachines{s}, call, note)
}

// Repeatable runs the one script of an attempt with a receipt. Only a reboot of the host makes it start anew.
func Repeatable(s *site.Site, call *state.Call) host.Runner { return repeatable{siteMachines{s}, call} }
