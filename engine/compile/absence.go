package compile

import (
	"cmp"
	"fmt"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// absences tracks the hosts that a plan cannot or will not work on.
type absences struct {
	// downLimit is nil without max_down.
	downLimit *downLimit
	// counted holds the hosts that a percent in max_down is of.
	counted map[*state.Host]bool
	// down holds the targeted hosts that were dropped under max_down.
	down map[*state.Host]bool
	// away holds the targeted hosts that were dropped for being in maintenance.
	away map[*state.Host]bool
	// excused has the reason that leave_out gave for a host.
	excused map[*state.Host]string
	// unreachable has the refusal for each host that lacks a login which its steps need.
	unreachable map[*state.Host]string
}

func newAbsences() absences {
	return absences{
		counted: map[*state.Host]bool{}, down: map[*state.Host]bool{}, away: map[*state.Host]bool{},
		excused: map[*state.Host]string{}, unreachable: map[*state.Host]string{},
	}
}

func evaluateMaxDown(template *expr.Template, scope *expr.Scope) (*downLimit, diag.List) {
	var limit *downLimit
	node, faults := template.Node(scope)
	faults.Append(document.Decode(node, &limit))
	return limit, faults
}

// isDropped reports whether maintenance or max_down takes the host out of the state.
func (c *compiler) isDropped(r *stateBuild, host *state.Host) bool {
	if host.Maintenance != "" {
		return !r.settings.AllowDown
	}
	return c.downLimit != nil && !c.Offline && host.Down != "" && !r.exempt()
}

func (c *compiler) noteTargeted(r *stateBuild, hosts []*state.Host) {
	if r.spec.body.hollow() {
		return
	}
	for _, host := range hosts {
		if !r.Precheck {
			c.counted[host] = true
		}
		switch {
		case !c.isDropped(r, host):
		case host.Maintenance != "":
			c.away[host] = true
		default:
			c.down[host] = true
		}
	}
}

// leavesOut reports whether this state's leave_out, or an earlier one's, keeps the host out of it.
func (c *compiler) leavesOut(r *stateBuild, host *state.Host) bool {
	if !r.Precheck && c.excused[host] != "" {
		return true
	}
	if r.spec.leaveOut == nil {
		return false
	}
	value := c.value(r.spec.leaveOut, c.on(host))
	if value.IsUnknown() {
		r.Undetermined = true
		return false
	}
	reason, _ := value.Text()
	if !value.IsNull() && value != expr.Of(reason) {
		c.fail(r.spec.leaveOut.Skeleton.Pos, nil, `write it as condition ? "reason" : ""`, "leave_out must be text, not %s", value.Type())
	}
	if reason != "" && c.excused[host] == "" {
		c.excused[host] = reason
	}
	return reason != ""
}

func (c *compiler) checkLogin(r *stateBuild, task *plan.Task) {
	host := task.Host
	if c.Offline || r.exempt() || c.passedOver[host] || host.Up && host.LoginError == "" || !hasStep(task, needsLogin) {
		return
	}
	if host.Up {
		c.unreachable[host] = fmt.Sprintf("cannot run commands on %s: %s", host.Name, host.LoginError)
		return
	}
	c.unreachable[host] = fmt.Sprintf("%s is down: %s", host.Name, cmp.Or(host.Down, "it does not answer on its SSH port"))
}

func needsLogin(step *plan.Step) bool {
	return !step.Optional && (step.Traits().Has(state.Login) || step.Guards != nil || step.Retry.Until != nil)
}

func (c *compiler) leftOut() []state.Exclusion {
	var all []state.Exclusion
	for _, host := range c.Hosts {
		switch {
		case c.passedOver[host]:
		case c.down[host]:
			all = append(all, state.Exclusion{Host: host.Name, Reason: host.Down})
		case c.excused[host] != "":
			all = append(all, state.Exclusion{Host: host.Name, Reason: c.excused[host]})
		}
	}
	return all
}

func (c *compiler) refusals() []string {
	var refusals, down []string
	for _, host := range c.Hosts {
		if c.down[host] {
			down = append(down, fmt.Sprintf("%s (%s)", host.Name, host.Down))
		}
		if refusal, ok := c.unreachable[host]; ok {
			refusals = append(refusals, refusal)
		}
	}
	if len(down) == 0 {
		return refusals
	}
	if allowed := c.downLimit.of(len(c.counted)); len(down) > allowed {
		const shown = 10
		list := strings.Join(down[:min(len(down), shown)], ", ")
		if len(down) > shown {
			list += fmt.Sprintf(" and %d more", len(down)-shown)
		}
		refusals = append(refusals, fmt.Sprintf("more hosts are down than the %d that max_down=%s allows: %s", allowed, c.downLimit.text, list))
	}
	return refusals
}
