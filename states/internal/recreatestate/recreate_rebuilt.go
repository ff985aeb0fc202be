package recreatestate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func recreateRebuiltKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "recreate.rebuilt",
		Doc:    "Trusts the host keys in $ORCHD_HOST_KEY_FILE, and waits until a new machine answers under the host's name.",
		Scope:  state.Targeted,
		Traits: state.Login,
		New:    func() state.State { return &rebuilt{site: s, Timeout: 5 * time.Minute} },
	}
}

type rebuilt struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long the new machine may take to let orchd log in."`

	site *site.Site
}

func (r *rebuilt) Validate() error {
	return kit.Positive("timeout", r.Timeout)
}

func (r *rebuilt) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{Note: "wait for the new machine"}, nil
}

func (r *rebuilt) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	outcome := state.Outcome{Changed: true, Note: "the new machine answers"}
	recordedIn, err := r.trustKeys(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	if recordedIn != "" {
		outcome.Note += "; its host key is now in " + recordedIn
	}
	err = site.Poll(ctx, call, func() error {
		err := r.look(ctx, call.Host)
		// Where the hook has named a new key, the old machine may yet answer with its own.
		if errors.Is(err, ssh.ErrHostKey) && recordedIn == "" {
			return state.Permanent(fmt.Errorf("%w\nthe recreate hook can vouch for a new key by writing it to $ORCHD_HOST_KEY_FILE", err))
		}
		return err
	})
	if err != nil {
		return state.Outcome{}, fmt.Errorf("%s did not come back as a new machine: %w", call.Host.Name, err)
	}
	return outcome, nil
}

// trustKeys uses the hook's file up, so that a resumed run does not undo what the operator has since put right.
func (r *rebuilt) trustKeys(ctx context.Context, call *state.Call) (recordedIn string, err error) {
	path := site.HostKeyFile(r.site.ReceiptDir(), call)
	keys, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		recordedIn, err = r.site.SSH(call.Host).ReplaceKeys(ctx, string(keys))
	}
	if err != nil {
		return "", fmt.Errorf("the host keys that the hook wrote to %s: %w", path, err)
	}
	return recordedIn, os.Remove(path)
}

// look is not deceived by a hook that returns while the old machine still runs, or that only reboots it.
func (r *rebuilt) look(ctx context.Context, h *state.Host) error {
	conn := r.site.SSH(h)
	conn.DisconnectIfSilent(ctx) // the old connection may have died without a word
	bootID, err := host.BootID(ctx, conn)
	if err != nil {
		return err
	}
	if bootID == h.Facts["boot_id"] {
		return errors.New("the old machine still runs")
	}
	machine, err := kubeadm.Examine(ctx, conn)
	if err == nil && (machine.Enrolled || machine.ControlPlane()) {
		return errors.New("it has booted, but /etc/kubernetes still holds a cluster's files, so its disk was not wiped")
	}
	return err
}
