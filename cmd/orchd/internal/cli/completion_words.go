package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/pillar"
)

// completionTimeout is how long a press of Tab waits for the cluster.
const completionTimeout = 2 * time.Second

// hostWords lists the configured hosts and the Nodes. It logs in nowhere.
func (a *app) hostWords() []cobra.Completion {
	w, err := a.openWorkspace()
	if err != nil {
		return nil
	}
	defer w.close()
	names := slices.Collect(maps.Keys(w.config.Hosts))
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	if w.connect(ctx) == nil && w.kube != nil {
		nodes, _ := w.kube.Nodes(ctx)
		for _, node := range nodes {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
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
	w, err := a.openWorkspace()
	if err != nil {
		return nil
	}
	options := w.config.PillarOptions()
	options.Offline = true
	snapshot, err := pillar.Load(context.Background(), options)
	if err != nil {
		return nil
	}
	return snapshot.Masked().Data
}

func (a *app) runWords() (list []cobra.Completion) {
	const most = 20
	w, err := a.openWorkspace()
	if err != nil {
		return nil
	}
	runs, _ := w.store.Runs()
	for _, run := range runs[:min(most, len(runs))] {
		past := readRun(run)
		list = append(list, cobra.CompletionWithDesc(run.ID, past.history.Name+" "+past.status()))
	}
	return list
}
