package etcdstate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdDisarmedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "etcd.disarmed",
		Doc:    "Lifts a NOSPACE alarm, and fails unless every member is under 90% of its quota.",
		Traits: state.Disrupts,
		New:    func() state.State { return &disarmed{site: s} },
	}
}

type disarmed struct {
	Except []string `yaml:"except" arg:"host" doc:"Hosts whose members are down, and are passed by."`

	site *site.Site
}

func (d *disarmed) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	now, err := awaitSpace(ctx, d.site, call, d.Except, patience)
	if err == nil && len(now.alarms) == 0 {
		return kit.Satisfied("no alarm is raised")
	}
	return state.Verdict{Note: "lift the NOSPACE alarm, if there is room"}, err
}

func (d *disarmed) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	now, err := awaitSpace(ctx, d.site, call, d.Except, patience)
	if err != nil {
		return state.Outcome{}, err
	}
	for _, member := range now.members {
		if usage := now.usage[member.ID]; usage.Full() && len(now.alarms) > 0 {
			return state.Outcome{}, kit.Refused(fmt.Errorf("the alarm stays: %s still takes %s of its quota of %s; "+
				"delete keys with etcdctl, or raise --quota-backend-bytes in each member's manifest, and run this again",
				member, mebibytes(usage.Size), mebibytes(usage.Quota)))
		}
	}
	for _, alarm := range now.alarms {
		if err := now.Cluster.Disarm(ctx, now.members[0], alarm); err != nil {
			return state.Outcome{}, fmt.Errorf("lifting the alarm of %s: %w", alarm.Member, err)
		}
	}
	return state.Outcome{Changed: true, Note: "lifted the NOSPACE alarm"}, nil
}
