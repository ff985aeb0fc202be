package memberstate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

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
	return satisfied("nothing on it needs a fence")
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
