package main

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/inventory"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/orch"
	"orchd/states"
)

// compileBuiltin compiles `NAME name=value ...` for three control planes, three workers and more.
func compileBuiltin(command string, more ...state.Host) (*plan.Plan, error) {
	var hosts []*state.Host
	for _, n := range []string{"1", "2", "3"} {
		hosts = append(hosts,
			&state.Host{Name: "cp" + n, Roles: []string{state.RoleControlPlane, state.RoleEtcd}, Node: true, Up: true},
			&state.Host{Name: "worker" + n, Roles: []string{state.RoleWorker}, Node: true, Up: true})
	}
	for _, h := range more {
		hosts = append(slices.DeleteFunc(hosts, func(other *state.Host) bool { return other.Name == h.Name }), &h)
	}
	groups, _ := inventory.ParseGroups(nil)
	inventory.Arrange(hosts, groups)
	words := strings.Fields(command)
	orchestration, err := compile.Load(words[0], orch.Files, nil, states.Catalog(nil))
	if err != nil {
		return nil, err
	}
	params, err := orchestration.Bind(words[1:])
	if err != nil {
		return nil, err
	}
	return orchestration.Compile(compile.Inputs{Params: params, Hosts: hosts, Groups: groups})
}

func spareFor(name string, roles ...string) state.Host {
	return state.Host{Name: name, Spare: true, MayBecome: roles, Up: true}
}

func switchedOff(h state.Host) state.Host {
	h.Up, h.Down = false, "no route to host"
	return h
}

// verdictOn says "refused: WHY" by the plan's assertions, or else which hosts join and leave, in order.
func verdictOn(t *testing.T, p *plan.Plan) string {
	if len(p.Refusals) > 0 {
		return "refused without a way out: " + p.Refusals[0]
	}
	var moves []string
	for _, s := range p.States {
		for _, partition := range s.Partitions {
			for _, task := range partition.Tasks {
				for _, step := range task.Steps {
					switch step.Kind.Name {
					case "assert":
						if _, err := step.State.Check(t.Context(), nil); errors.Is(err, state.ErrPermanent) {
							return "refused: " + err.Error()
						}
					case "kubeadm.join":
						moves = append(moves, task.Host.Name+" joins as "+roleIn(step.State))
					case "kube.node_removed":
						moves = append(moves, task.Host.Name+" leaves")
					}
				}
			}
		}
	}
	return strings.Join(moves, ", ")
}

func roleIn(join state.State) string {
	return reflect.ValueOf(join).Elem().FieldByName("Role").String()
}

func TestWhoReplacesWhom(t *testing.T) {
	t.Parallel()
	const cp, worker = state.RoleControlPlane, state.RoleWorker
	removed := spareFor("old", worker)
	removed.RemovedAs = worker
	spares := []state.Host{spareFor("any"), switchedOff(spareFor("dark", cp, worker)), removed}
	declared := append(slices.Clone(spares), spareFor("forcp", cp), spareFor("forworker", worker))
	deadCP1 := append(slices.Clone(declared), switchedOff(state.Host{Name: "cp1", Roles: []string{cp, state.RoleEtcd}, Node: true}))
	oneCP := []state.Host{spareFor("cp2", cp), spareFor("cp3")}
	own := []state.Host{{Name: "worker1", Roles: []string{worker}, Node: true, Up: true, Self: true}}
	etcdHost := append(slices.Clone(declared), state.Host{Name: "etcd1", Roles: []string{state.RoleEtcd}, Up: true})
	alias := []state.Host{{Name: "old", Roles: []string{state.RoleEtcd}, Up: true, SameAs: "cp2"}, {Name: "short", Spare: true, Up: true, SameAs: "worker1"}}
	gone := func(replacedBy string, due bool) []state.Host {
		return append(slices.Clone(etcdHost), state.Host{Name: "gone", Spare: true, RemovedAs: worker, ReplacedBy: replacedBy, ReplacementDue: due})
	}

	for _, row := range []struct {
		command string
		hosts   []state.Host
		want    string
	}{
		{"removal target=cp1", declared, "forcp joins as control-plane, cp1 leaves"},
		{"removal target=worker1", declared, "forworker joins as worker, worker1 leaves"},
		{"removal target=cp1 replacement=none", declared, "cp1 leaves"},
		{"removal target=worker1", spares, "worker1 leaves"},
		{"removal target=cp1", append(slices.Clone(spares), spareFor("forworker", worker)), "cp1 leaves"},
		{"removal target=cp1 replacement=any", declared, "any joins as control-plane, cp1 leaves"},
		{"removal target=worker1 replacement=any", declared, "any joins as worker, worker1 leaves"},
		{"removal target=worker1 replacement=old", declared, "old joins as worker, worker1 leaves"},
		{"removal target=etcd1", etcdHost, "etcd1 leaves"},
		{"removal target=etcd1 replacement=any", etcdHost, "refused: etcd1 is no Node"},
		{"removal target=cp1 replacement=cp1", declared, "refused: cp1 cannot replace itself"},
		{"removal target=cp1 replacement=worker1", declared, "refused: worker1 is no spare"},
		{"removal target=cp1 replacement=dark", declared, "refused: the spare dark is down"},
		{"removal target=cp1 replacement=forworker", declared, "refused: the config declares forworker for worker"},
		{"removal target=worker1 replacement=forcp", declared, "refused: the config declares forcp for control-plane"},
		{"removal target=any", declared, "refused: any is neither a Node nor an etcd member"},
		{"removal target=cp1", deadCP1, "refused: cp1 does not answer over SSH: no route to host; mend it, or use `orchd remove cp1 --force`"},
		{"removal target=worker1", own, "refused: orchd runs on worker1"},
		{"removal target=cp1", oneCP, "refused: cp1 is the last control plane"},
		{"removal target=wroker1", declared, `bad input: did you mean "worker1"`},
		{"removal target=cp1 replacement=forpc", declared, `bad input: did you mean "forcp"`},

		{"force-removal target=cp1", deadCP1, "cp1 leaves"},
		{"force-removal target=cp1 replacement=any", deadCP1, "cp1 leaves, any joins as control-plane"},
		{"force-removal target=cp1 replacement=cp2", deadCP1, "refused: cp2 is no spare"},
		{"force-removal target=cp1 replacement=forworker", deadCP1, "refused: the config declares"},
		{"force-removal target=cp1", oneCP, "refused: cp1 is the last control plane"},
		{"force-removal target=worker1", own, "refused: orchd runs on worker1"},
		{"force-removal target=old", alias, "refused: old leads to the same machine as cp2"},
		{"removal target=old", alias, "refused: old leads to the same machine as cp2"},
		{"removal target=short", alias, "refused: short leads to the same machine as worker1"},
		{"force-removal target=cp1 fenced=true", deadCP1, "cp1 leaves"},
		{"force-removal target=cp1 fenced=true", declared, "refused: fenced=true says that cp1 is off, but it answers"},
		{"force-removal target=gone replacement=etcd1", gone("", false), "refused: etcd1 is no spare"},
		{"force-removal target=gone replacement=worker1", gone("worker2", true), "refused: worker1 is no spare"},
		{"force-removal target=gone replacement=worker2", gone("worker2", true), "gone leaves, worker2 joins as worker"},
		{"force-removal target=gone replacement=worker2", gone("worker2", false), "gone leaves"},
		{"force-removal target=workr1", deadCP1, `bad input: did you mean "worker1"`},

		{"join target=any", declared, "any joins as worker"},
		{"join target=forcp", declared, "forcp joins as control-plane"},
		{"join target=any role=control-plane", declared, "any joins as control-plane"},
		{"join target=forcp role=worker", declared, "refused: the config declares"},
		{"join target=both", []state.Host{spareFor("both", cp, worker)}, "refused: both may become a control plane or a worker"},
		{"join target=worker1", declared, "refused: worker1 is no spare"},
	} {
		p, err := compileBuiltin(row.command, row.hosts...)
		if faults, ok := errors.AsType[diag.List](err); ok && len(faults) == 1 {
			if got := "bad input: " + faults[0].Hint; !strings.HasPrefix(got, row.want) {
				t.Errorf("%s: %v, want %q", row.command, err, row.want)
			}
		} else if err != nil {
			t.Errorf("%s: %v", row.command, err)
		} else if got := verdictOn(t, p); got != row.want && (!strings.HasPrefix(row.want, "refused") || !strings.HasPrefix(got, row.want)) {
			t.Errorf("%s: got %q, want %q", row.command, got, row.want)
		}
	}
}

func TestEveryDestructiveStateRequiresThePrechecks(t *testing.T) {
	t.Parallel()
	for command, checks := range map[string][]string{
		"removal target=cp1 replacement=spare1": {
			"assert", "etcd.healthy", "etcd.removable", "kube.drainable", "kube.healthz", "kube.permitted", "kube.removable", "kubeadm.certificates", "kubeadm.joinable",
		},
		"force-removal target=cp1 replacement=spare1": {"assert", "etcd.removable", "kubeadm.joinable"},
		"join target=spare1 role=control-plane":       {"assert", "etcd.healthy", "kube.permitted", "kubeadm.certificates", "kubeadm.joinable"},
	} {
		p, err := compileBuiltin(command, spareFor("spare1"))
		if err != nil {
			t.Fatal(err)
		}
		destructive := 0
		for _, s := range p.States {
			if !slices.ContainsFunc(kindsIn(s), func(k *state.Kind) bool { return !k.Traits.Has(state.Looks) }) {
				continue
			}
			destructive++
			var passed []string
			for _, i := range s.Require {
				for _, kind := range kindsIn(p.States[i]) {
					if p.States[i].Precheck && !p.States[i].Optional {
						passed = append(passed, kind.Name)
					}
				}
			}
			if passed = slices.Compact(slices.Sorted(slices.Values(passed))); s.Precheck || !slices.Equal(passed, checks) {
				t.Errorf("%s: state %s waits for %q, want %q", command, s.Name, passed, checks)
			}
		}
		if destructive < 2 {
			t.Errorf("%s has %d states that change something", command, destructive)
		}
	}
}

func kindsIn(s *plan.State) (kinds []*state.Kind) {
	for _, partition := range s.Partitions {
		for _, task := range partition.Tasks {
			for _, step := range task.Steps {
				kinds = append(kinds, step.Kind)
			}
		}
	}
	return kinds
}
