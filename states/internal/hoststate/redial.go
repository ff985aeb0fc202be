package hoststate

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"time"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

// TCP waits seconds before it knocks again at a dark host, so eager dials give up sooner.
// After each round of them comes a patient one, for a link that is merely slow.
const (
	eagerDials  = 16
	eagerDial   = 250 * time.Millisecond
	patientDial = 2 * time.Second
)

var errNoAnswer = fmt.Errorf("%w: its SSH port does not answer", ssh.ErrUnreachable)

// countsConnections succeeds where the firewall has a rule of the kind that `ufw limit` makes.
const countsConnections = `for list in /proc/net/xt_recent/*; do [ -e "$list" ] && exit 0; done; exit 1`

// heedFirewall is for a host that is about to go down, and so to be dialled again and again.
// If the look fails, a lock-out still ends by itself, only later.
func heedFirewall(ctx context.Context, conn connection) {
	if result, err := conn.Run(ctx, ssh.Command{Script: countsConnections}); err == nil && result.Status == 0 {
		conn.DialSparingly()
	}
}

// redial reads the boot ID, over a new connection if the old one has died without a word.
func redial(ctx context.Context, conn connection) (string, error) {
	conn.DisconnectIfSilent(ctx)
	bootID, err := host.BootID(ctx, conn)
	return bootID, finalIfUntrusted(err)
}

// redialEagerly is redial for a host that may appear at any moment.
func redialEagerly(ctx context.Context, conn connection) (string, error) {
	for range eagerDials {
		if bootID, err := redialWithin(ctx, conn, eagerDial); !errors.Is(err, errNoAnswer) {
			return bootID, err
		}
	}
	return redialWithin(ctx, conn, patientDial)
}

// redialWithin limits the TCP connect, and lets the login take its time.
func redialWithin(ctx context.Context, conn connection, limit time.Duration) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(limit, func() { cancel(errNoAnswer) })
	timer.Stop()
	defer timer.Stop()
	// net.Dialer calls these hooks, HTTP or not.
	bootID, err := redial(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		ConnectStart: func(_, _ string) { timer.Reset(limit) },
		ConnectDone:  func(_, _ string, _ error) { timer.Stop() },
	}), conn)
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		return "", errNoAnswer
	}
	return bootID, err
}

// isSilent reports whether a look failed because nothing answered.
func isSilent(err error) bool {
	return errors.Is(err, ssh.ErrUnreachable) || errors.Is(err, ssh.ErrConnectionLost) || errors.Is(err, context.DeadlineExceeded)
}
