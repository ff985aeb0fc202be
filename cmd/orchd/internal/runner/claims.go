package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // For the shell text.
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/ssh"
)

const (
	// claimDir is on each control plane. A reboot empties it, and the next renewal claims the host again.
	claimDir = "/run/orchd-claim"
	// claimLife is how long a claim counts without a renewal, by the clock of its host.
	claimLife     = 45 * time.Second
	renewInterval = 10 * time.Second
	// renewTimeout is how long a control plane may take to answer a renewal.
	renewTimeout = 8 * time.Second
)

//go:embed claim.sh
var claimScript string

// claims keep a second machine off the control planes while there is no API to hold a Lease.
type claims struct {
	w      *workspace
	holder kube.Holder
	hosts  []*state.Host
	// earlier holds the runs that had made the last change on these hosts when the claims were taken.
	earlier      []string
	stopRenewing func()

	// generation begins as the time, like a Lease's. The hosts say if it must be higher.
	generation atomic.Int64
	token      string
	lost       context.Context
	lose       context.CancelCauseFunc

	// mu lets one round at a time go out.
	mu sync.Mutex
}

// A claimReply is what one control plane said.
type claimReply struct {
	// silence is why it did not answer, and err why its answer is no claim.
	silence, err error
	lastChange   string
}

// claim takes a claim on each of the hosts that answers, and renews them until release.
// A claim of the same state folder is taken over at once, since the folder's lock shows that its process has ended.
func (w *workspace) claim(ctx context.Context, holder kube.Holder, hosts []*state.Host) (*claims, error) {
	c := &claims{w: w, holder: holder, hosts: hosts, stopRenewing: func() {}, token: rand.Text()}
	c.generation.Store(max(1, time.Now().Unix()))
	c.lost, c.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	replies := c.askAll(ctx, "")
	for i, reply := range replies {
		if err := cmp.Or(ctx.Err(), reply.err); err != nil {
			releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
			c.release(releasing)
			cancel()
			return nil, err
		}
		if reply.silence != nil {
			w.warn(fmt.Sprintf("%s is not claimed until it answers: %v", hosts[i].Name, reply.silence))
		}
		c.noteEarlier(reply.lastChange)
	}
	// Hosts in flight go on after an interrupt, and so must the renewals.
	renewing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { c.keep(renewing) })
	c.stopRenewing = func() {
		cancel()
		renewer.Wait()
	}
	return c, nil
}

// moveTo makes these the claimed hosts. It is for a run that has learnt which there are, and which answer.
func (c *claims) moveTo(ctx context.Context, hosts []*state.Host) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hosts = hosts
	for _, reply := range c.askAll(ctx, "") {
		if err := cmp.Or(ctx.Err(), reply.err, withKind(Refused, reply.silence)); err != nil {
			return err
		}
		c.noteEarlier(reply.lastChange)
	}
	return nil
}

func (c *claims) noteEarlier(run string) {
	if run != "" && !slices.Contains(c.earlier, run) {
		c.earlier = append(c.earlier, run)
	}
}

func (c *claims) keep(ctx context.Context) {
	for {
		select {
		case <-time.After(renewInterval):
			_ = c.renew(ctx, "") // confirm reports a loss
		case <-ctx.Done():
			return
		}
	}
}

// confirm looks first, so that a run which has lost its claims does not leave its name as that of the last change.
func (c *claims) confirm(ctx context.Context) error {
	if err := c.renew(ctx, ""); err != nil {
		return err
	}
	return c.renew(ctx, c.holder.Run)
}

// renew fails for good once another run holds one of the hosts, or has changed one.
func (c *claims) renew(ctx context.Context, change string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := context.Cause(c.lost); err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	var failure error
	for i, reply := range c.askAll(asking, change) {
		switch last := reply.lastChange; {
		case kindOf(reply.err) == Busy:
			c.lose(reply.err)
		case last != "" && last != c.holder.Run && !slices.Contains(c.earlier, last):
			c.lose(fmt.Errorf("run %s has worked on %s since this run claimed it", last, c.hosts[i].Name))
		}
		failure = cmp.Or(failure, reply.err)
	}
	return cmp.Or(context.Cause(c.lost), failure, ctx.Err())
}

func (c *claims) askAll(ctx context.Context, change string) []claimReply {
	replies := make([]claimReply, len(c.hosts))
	var asking sync.WaitGroup
	for i, h := range c.hosts {
		asking.Go(func() { replies[i] = c.ask(ctx, h, change) })
	}
	asking.Wait()
	return replies
}

func (c *claims) ask(ctx context.Context, h *state.Host, change string) claimReply {
	result, err := c.run(ctx, h, claimScript, change)
	word, rest, _ := strings.Cut(strings.TrimSpace(result.Stdout), " ")
	switch {
	case err != nil:
		return claimReply{silence: err}
	case word == "held":
		return claimReply{err: withKind(Busy, fmt.Errorf("%s has claimed %s; wait until that run ends. If it has died, its claim lapses within %s", rest, h.Name, claimLife))}
	case word != "ours" || result.Status != 0:
		return claimReply{err: withKind(Refused, fmt.Errorf("cannot claim %s in %s: %s", h.Name, claimDir, strings.TrimSpace(result.Stderr)))}
	}
	return claimReply{lastChange: rest}
}

func (c *claims) run(ctx context.Context, h *state.Host, script, change string) (ssh.Result, error) {
	return c.w.site.SSH(h).Run(ssh.Unfenced(ctx), ssh.Command{Script: script, Env: map[string]string{
		"DIR": claimDir, "LIFE": strconv.Itoa(int(claimLife.Seconds())), "CHANGE": change,
		"HOLDER": fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.holder.Identity))),
		"WHO":    fmt.Sprintf("run %s (%s) on %s", c.holder.Run, c.holder.Orchestration, c.holder.Machine),
	}})
}

func (c *claims) release(ctx context.Context) {
	c.stopRenewing()
	var releasing sync.WaitGroup
	for _, h := range c.hosts {
		// A claim that cannot be given back lapses by itself.
		releasing.Go(func() { _, _ = c.run(ctx, h, `rm -f "$DIR/holder-$HOLDER"`, "") })
	}
	releasing.Wait()
}
