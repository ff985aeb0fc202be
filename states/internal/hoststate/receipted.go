package hoststate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
)

// The keys of a memo.
const (
	memoBootID = "boot_id"
	memoKey    = "key"
)

// againSuffix ends the receipt of an attempt that was started anew.
const againSuffix = "-again"

// dueOnce is the verdict of a Check whose Apply runs through receipted.
func dueOnce(ctx context.Context, m machines, call *state.Call, note string) (state.Verdict, error) {
	bootID, err := m.connect(call.Host).BootID(ctx)
	if err != nil {
		return state.Verdict{}, err
	}
	return state.Verdict{Note: note, Memo: state.Memo{memoBootID: bootID, memoKey: call.Key}}, nil
}

// commandOutcome is the outcome of a script that may do anything, and so must never run twice.
func commandOutcome(output string, err error) (state.Outcome, error) {
	if errors.Is(err, ssh.ErrReceiptLost) {
		err = fmt.Errorf("%w: %w", state.ErrOutcomeUnknown, err)
	}
	return state.Outcome{Changed: err == nil, Output: output}, err
}

// receipted runs the one script of an attempt at most once, whatever happens to orchd or the connection.
type receipted struct {
	machines machines
	call     *state.Call
}

func (r receipted) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	conn := r.machines.connect(r.call.Host)
	cmd.Receipt = r.call.Key
	cmd.Waiting = kit.Waiting(r.call)
	var err error
	if cmd.BootID, cmd.MayHaveStarted, err = r.origin(ctx, conn); err != nil {
		return ssh.Result{}, err
	}
	result, err := conn.Run(ctx, cmd)
	if errors.Is(err, ssh.ErrConnectionLost) {
		// A plain failure would be retried under a new key, beside the script that may still run.
		err = fmt.Errorf("%w: %w", state.ErrUnsettled, err)
	}
	return result, err
}

// origin returns the boot in which this attempt began, and whether that was before this call.
// The memo describes only the first attempt, so each later one leaves a note on the admin node.
func (r receipted) origin(ctx context.Context, conn connection) (bootID string, earlier bool, err error) {
	if r.call.Key == r.call.Memo[memoKey] {
		return r.call.Memo[memoBootID], r.call.Repeat, nil
	}
	note := filepath.Join(r.machines.admin().Receipts, r.call.Key+".boot")
	if text, err := os.ReadFile(note); !errors.Is(err, fs.ErrNotExist) {
		return string(text), true, err
	}
	if bootID, err = liveBootID(ctx, conn); err != nil {
		return "", false, err
	}
	if err := os.MkdirAll(filepath.Dir(note), 0o700); err != nil {
		return "", false, err
	}
	return bootID, false, renameio.WriteFile(note, []byte(bootID), 0o600)
}

// repeatable is receipted for a script that does no harm if it runs again, though not twice at once.
// An attempt that a reboot cut short is therefore started anew.
type repeatable receipted

func (r repeatable) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	result, err := receipted(r).Run(ctx, cmd)
	if !errors.Is(err, ssh.ErrReceiptLost) {
		return result, err
	}
	again := *r.call
	again.Key += againSuffix
	return receipted{r.machines, &again}.Run(ctx, cmd)
}

// liveBootID reads the boot ID, over a new connection if the old one turns out to be dead.
func liveBootID(ctx context.Context, conn connection) (string, error) {
	bootID, err := host.BootID(ctx, conn)
	if errors.Is(err, ssh.ErrConnectionLost) {
		return host.BootID(ctx, conn)
	}
	return bootID, err
}

func isConnectionError(err error) bool {
	return errors.Is(err, ssh.ErrConnectionLost) || errors.Is(err, ssh.ErrUnreachable) ||
		errors.Is(err, ssh.ErrLogin) || errors.Is(err, ssh.ErrHostKey)
}

// finalIfUntrusted ends all waiting and retrying for a host whose key is not trusted.
func finalIfUntrusted(err error) error {
	if errors.Is(err, ssh.ErrHostKey) {
		return state.Permanent(err)
	}
	return err
}
