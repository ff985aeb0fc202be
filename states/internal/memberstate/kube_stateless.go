package memberstate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeStatelessKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kube.stateless",
		Doc:    "Fails if the Node has attached volumes or StatefulSet pods, and is not marked out of service.",
		Scope:  state.Targeted,
		Traits: state.Looks,
		Needs:  kube.ToRead,
		New:    func() state.State { return &stateless{site: s} },
	}
}

type stateless struct {
	state.Probe

	site *site.Site
}

func (s *stateless) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, node, err := findNode(ctx, s.site, call.Host.Name)
	if node != nil {
		err = checkNoWriters(ctx, client, *node)
	}
	if err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied("nothing on it needs a fence")
}

// checkNoWriters fails if deleting the Node could start a second copy of something that may still be writing.
func checkNoWriters(ctx context.Context, client *kube.Client, node kube.Node) error {
	if node.OutOfService() {
		return nil
	}
	writers, err := client.Writers(ctx, node)
	if err != nil || writers == "" {
		return err
	}
	return state.Permanent(fmt.Errorf("%s was not stopped and may still be writing, with %s; "+
		"configure a `fence` hook that cuts its power, or make sure that it is off and use `orchd remove %[1]s --force fenced=true`", node.Name, writers))
}
