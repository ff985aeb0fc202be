package state

// A Call is the setting of one Check, Apply or Release.
type Call struct {
	Run *Run
	// Host is nil in a state without a target.
	Host *Host
	// Key names this attempt at this step on this host, in letters, digits and dashes.
	// It is the same when a crashed attempt is taken up again, and differs for a retry.
	Key  string
	Memo Memo
	// Repeat says that an earlier Apply may have made part or all of the change.
	Repeat bool
	// Canary says that the host goes alone, to prove the steps.
	Canary bool
	// Ending is the result that the run is heading for, in a state that comes last.
	Ending string
	Reporter
}

// A Reporter tells the operator what a step or a policy has to say while it works.
type Reporter interface {
	// Waiting says what is being waited for. Repeating the same words costs nothing.
	Waiting(format string, args ...any)
	// Warn adds a warning to the run's summary.
	Warn(format string, args ...any)
}
