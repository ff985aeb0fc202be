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

// redial reads the boot ID over a new connection: the old one may have died without a word.
func redial(ctx context.Context, conn connection) (string, error) {
	conn.Disconnect()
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
