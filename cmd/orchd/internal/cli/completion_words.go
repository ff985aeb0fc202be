package cli

import (
	"context"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/engine/document"
	"orchd/engine/inventory"
)

// completionTimeout is how long a press of Tab waits for the cluster.
const completionTimeout = 2 * time.Second

// quietRunner neither logs nor asks, since a shell has nowhere to show that.
func (a *app) quietRunner() *runner.Runner {
	r := a.runner()
	r.Log, r.AskSecret = zerolog.Nop(), nil
	return r
}

func (a *app) hostWords() []cobra.Completion {
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	names, _ := a.quietRunner().HostNames(ctx)
	return names
}

func (a *app) groupWords() (list []cobra.Completion) {
	groups, _ := inventory.ParseGroups(a.offlinePillar())
	for _, group := range groups {
		list = append(list, group.Name)
	}
	return list
}

// offlinePillar returns nil if there is none to be had.
func (a *app) offlinePillar() *document.Node {
	data, _ := a.quietRunner().Pillar(context.Background(), runner.PillarRequest{Offline: true})
	return data
}

func (a *app) runWords() (list []cobra.Completion) {
	const most = 20
	runs, _ := a.quietRunner().Runs(context.Background(), most)
	for _, run := range runs {
		list = append(list, cobra.CompletionWithDesc(run.ID, run.Orchestration+" "+run.Status))
	}
	return list
}
