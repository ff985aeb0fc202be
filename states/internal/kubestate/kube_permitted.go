package kubestate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/memberstate"
	"orchd/states/internal/recreatestate"
)

type permitted struct {
	state.Probe
	world world
}

func (p *permitted) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := p.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	users := usersOfPermissions(call.Run)
	needed := slices.SortedFunc(maps.Keys(users), func(a, b kube.Permission) int { return strings.Compare(a.String(), b.String()) })
	denied, err := client.Denied(ctx, needed)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(denied) == 0 {
		return satisfied(count(len(needed), "permission") + " granted"), nil
	}
	var list strings.Builder
	for _, permission := range denied {
		fmt.Fprintf(&list, "\n  %s (for %s)", permission, strings.Join(users[permission], ", "))
	}
	return state.Verdict{}, state.Permanent(fmt.Errorf(
		"the kubeconfig's user lacks %s; grant what is listed, or use another kubeconfig:%s", count(len(denied), "permission"), &list))
}

// needsByKind holds the API calls of every kind that makes any.
func needsByKind() map[string][]kube.Permission {
	needs := map[string][]kube.Permission{rebootKind: kube.ToHold, "host.poweroff": kube.ToRead, budgetsAllowPolicy: kube.ToForecast}
	for _, name := range []string{"upgradable", "unedited", "upgrade_control_plane", "upgrade_node", "upgrade_kubelet", "api_servers_first"} {
		needs["kubeadm."+name] = kube.ToUpgrade
	}
	maps.Copy(needs, memberstate.Needs())
	maps.Copy(needs, recreatestate.Needs())
	for _, k := range kinds(nil) {
		needs[k.Name] = k.needs
	}
	return needs
}

// usersOfPermissions maps each permission that the run needs to what needs it.
func usersOfPermissions(run *state.Run) map[kube.Permission][]string {
	users := map[kube.Permission][]string{}
	for _, permission := range kube.ToLock {
		users[permission] = []string{"the cluster lock"}
	}
	needs := needsByKind()
	for _, name := range slices.Sorted(maps.Keys(run.Uses)) {
		for _, permission := range needs[name] {
			users[permission] = append(users[permission], name)
		}
	}
	for _, permission := range recordNeeds(run) {
		users[permission] = append(users[permission], recordKind)
	}
	for _, permission := range surgeNeeds(run) {
		users[permission] = append(users[permission], "surge")
	}
	return users
}
