package discover

import (
	"cmp"

	"orchd/modules/abridge"
)

// A sign is one way to tell that a host needs an update. It returns the reason if it does,
// or else why it cannot tell, or neither.
type sign func(*finding) (reason, unknown string)

var signs = []sign{rebootSignal, pendingPackages, specChanged, drifted, rolloutCome, operatorAsked, leftUnfinished, halfRecreated}

// noteReasons fills in whether the host needs an update. One reason settles it, whatever else is unknown.
func (f *finding) noteReasons() {
	var firstUnknown string
	for _, look := range signs {
		reason, unknown := look(f)
		if reason != "" {
			f.host.Reasons = append(f.host.Reasons, reason)
		}
		firstUnknown = cmp.Or(firstUnknown, unknown)
	}
	if f.host.NeedsUpdate = len(f.host.Reasons) > 0; !f.host.NeedsUpdate {
		f.host.UpdateUnknown = firstUnknown
	}
	f.host.Rebooted = f.rebooted()
	if f.history != nil {
		f.host.RolledBack = f.history.RolledBack
		_, f.host.RolloutDue = f.goal.rolloutsAt(f.now)
	}
}

// rebooted is false for a changed spec, since the earlier run may have applied another.
func (f *finding) rebooted() bool {
	if !f.host.Unfinished || f.report == nil || f.report.RebootNeeded {
		return false
	}
	for _, look := range []sign{pendingPackages, specChanged, drifted} {
		if reason, unknown := look(f); reason != "" || unknown != "" {
			return false
		}
	}
	return f.node.Hold.BootID != "" && f.node.Hold.BootID != f.report.BootID && !f.askedSinceReboot()
}

// askedSinceReboot reports whether there is a date or a request that the earlier run's reboot did not serve.
func (f *finding) askedSinceReboot() bool {
	hold := f.node.Hold
	come, _ := f.goal.rolloutsAt(f.now)
	if reason, _ := rolloutCome(f); reason != "" && hold.RebootedAt.Before(come) {
		return true
	}
	reason, _ := operatorAsked(f)
	return reason != "" && (hold.Served == nil || *hold.Served != f.history.Request)
}

func rebootSignal(f *finding) (reason, unknown string) {
	switch {
	case f.report == nil:
		return "", f.cause()
	case f.report.RebootNeeded:
		return "reboot needed: " + f.report.RebootReason, ""
	}
	return "", f.report.RebootUnknown
}

func pendingPackages(f *finding) (reason, unknown string) {
	if f.report == nil {
		return "", ""
	}
	pending := f.report.Pending
	if len(pending) == 0 {
		return "", f.report.PendingUnknown
	}
	return "pending packages: " + abridge.Join(pending, ", "), ""
}

func leftUnfinished(f *finding) (reason, unknown string) {
	if !f.host.Unfinished {
		return "", ""
	}
	return "left unfinished by run " + f.node.Hold.Run, ""
}
