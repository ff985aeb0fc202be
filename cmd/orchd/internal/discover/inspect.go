package discover

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/site"
)

const (
	// concurrency bounds the hosts that are inspected at once.
	concurrency = 64
	// A failure that took less than quickFailure may have been a blip, and is tried again after blipPause.
	quickFailure = 3 * time.Second
	blipPause    = 300 * time.Millisecond

	inspectTimeout  = 2 * time.Minute
	packagesTimeout = 10 * time.Minute // the package index is refreshed
)

type inspectFunc func(context.Context, *state.Host) (host.Report, error)

func inspector(s *site.Site, options Options) inspectFunc {
	timeout := inspectTimeout
	if options.Packages {
		timeout = packagesTimeout
	}
	what := host.InspectOptions{RebootCommand: s.RebootCommand(), Packages: options.Packages, Except: options.Wanted.commonPins()}
	return func(ctx context.Context, h *state.Host) (host.Report, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return host.Inspect(ctx, options.Audit.share(s.SSH(h), h, options.Wanted), what)
	}
}

func inspectAll(ctx context.Context, findings []*finding, inspect inspectFunc) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, f := range findings {
		group.Go(func() error {
			report, err := twice(ctx, unreachable, func() (host.Report, error) { return inspect(ctx, f.host) })
			if f.failure = err; err == nil {
				f.report = &report
			}
			return nil
		})
	}
	_ = group.Wait() // each failure is in its finding
}

// twice tries again after a quick failure that may pass.
func twice[T any](ctx context.Context, mayPass func(error) bool, try func() (T, error)) (T, error) {
	began := time.Now()
	value, err := try()
	if err == nil || !mayPass(err) || time.Since(began) > quickFailure {
		return value, err
	}
	select {
	case <-ctx.Done():
		return value, err
	case <-time.After(blipPause):
		return try()
	}
}

func loginFailed(err error) bool {
	return errors.Is(err, ssh.ErrLogin) || errors.Is(err, ssh.ErrHostKey)
}

func unreachable(err error) bool {
	return !loginFailed(err) && (errors.Is(err, ssh.ErrUnreachable) || errors.Is(err, ssh.ErrConnectionLost))
}

// noteCondition fills in whether the host can be worked on, and whether it is the one with that boot ID.
func (f *finding) noteCondition(localBootID string) {
	h := f.host
	h.Up = !unreachable(f.failure)
	if loginFailed(f.failure) {
		h.LoginError = f.cause()
	}
	var bootID string
	if f.node != nil {
		bootID = f.node.BootID
		h.Uncordoned = f.node.HoldLifted() && !f.node.Quarantined && !h.Recreating
		h.Unfinished = f.node.Hold != nil && !f.node.Quarantined && !h.Uncordoned
		if mark := f.node.Maintenance(); mark != nil {
			h.Maintenance, h.Unfinished = mark.String(), false
		}
		// The run that rebooted this control plane may have stopped before it could record the debt.
		if h.Uncordoned && f.node.ControlPlane && f.node.Hold.BootID != "" && f.node.Hold.BootID != bootID {
			h.MigrationDue = true
		}
	}
	if f.report != nil {
		bootID, h.Facts = f.report.BootID, f.report.Facts
	}
	h.Self = bootID != "" && bootID == localBootID

	switch {
	case h.Maintenance != "":
		h.Down = inMaintenance
	case f.node != nil && f.node.Quarantined:
		h.Down = "quarantined"
	case !h.Up:
		h.Down = f.cause()
	case f.node != nil && !f.node.Ready:
		h.Down = "its Node is not Ready"
	}
}

// cause is the failure as it reads beside the host's name.
func (f *finding) cause() string {
	return strings.TrimPrefix(strings.TrimPrefix(f.failure.Error(), "inspect the host: "), f.host.Name+": ")
}

func (f *finding) passOnWarnings(warn func(string)) {
	if f.report == nil || warn == nil {
		return
	}
	for _, warning := range f.report.Warnings {
		warn(f.host.Name + ": " + warning)
	}
}
