package ssh

import (
	"cmp"
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"orchd/modules/ssh/internal/hostkeys"
	"orchd/modules/ssh/internal/sshconfig"
)

const (
	maxHandshakes = 64
	// maxHandshakesPerServer stays below the 10 at which sshd begins to drop connections by default.
	maxHandshakesPerServer = 8
	maxDescriptors         = 1024
)

// A Pool keeps connections, and dials again when one is lost. It is safe for concurrent use.
type Pool struct {
	options Options
	// ctx ends when the pool is closed.
	ctx    context.Context
	cancel context.CancelFunc
	// keepalive is how often a peer is asked for a sign of life.
	keepalive time.Duration

	hosts            memo[hostID, *Host]
	configs          memo[string, loadedConfig]
	warnings         memo[string, bool]
	serverHandshakes memo[string, semaphore]
	handshakes       semaphore
	hostKeys         hostkeys.Store
	keyring          keyring
	passwords        passwords
	fence            atomic.Pointer[Fence]

	// mu guards the fields below, and the bookkeeping fields of every Host and connection.
	mu   sync.Mutex
	open map[*connection]bool
	// idle holds the connections that nobody uses, longest unused first.
	idle list.List
	// room is how many more file descriptors connections may take.
	room int
	// waiters holds a channel for each dial that waits for room.
	waiters list.List
}

type loadedConfig struct {
	config *sshconfig.Config
	err    error
}

// A hostID is all that distinguishes one Host from another.
type hostID struct {
	query sshconfig.Query
	// login has no Sudo, since pointers do not compare by value.
	login Login
	sudo  sudoMode
	// via is the previous hop, for a jump host that is not the first of its ProxyJump list.
	via *Host
	// depth counts the connections that pass through this one, to the final host.
	depth int
}

// NewPool returns a pool. It reads and dials nothing until a host is used.
func NewPool(options Options) *Pool {
	p := &Pool{
		options: options, keepalive: 3 * time.Second,
		handshakes: make(semaphore, maxHandshakes), open: map[*connection]bool{}, room: maxDescriptors,
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < 2*maxDescriptors {
		p.room = int(limit.Cur / 2)
	}
	if options.Prompt != nil {
		var terminal sync.Mutex
		p.keyring.prompt = func(question string) (string, error) {
			terminal.Lock()
			defer terminal.Unlock()
			return options.Prompt(question)
		}
		p.passwords.prompt = p.keyring.prompt
	}
	return p
}

// Host returns the handle for a target. Equal targets share one connection.
func (p *Pool) Host(target Target) *Host {
	own, common := target.Login, p.options.Login
	return p.host(hostID{
		query: sshconfig.Query{
			Name: cmp.Or(target.Name, target.Address), Address: target.Address, Pinned: target.Pinned,
			User: cmp.Or(own.User, common.User), Port: cmp.Or(own.Port, common.Port),
		},
		login: Login{
			ConfigFile:       cmp.Or(own.ConfigFile, common.ConfigFile),
			IdentityFile:     cmp.Or(own.IdentityFile, common.IdentityFile),
			KnownHostsFile:   cmp.Or(own.KnownHostsFile, common.KnownHostsFile),
			SudoPasswordFile: cmp.Or(own.SudoPasswordFile, common.SudoPasswordFile),
		},
		sudo: sudoModeOf(cmp.Or(own.Sudo, common.Sudo)),
	})
}

func (p *Pool) host(id hostID) *Host {
	return p.hosts.get(id, func() *Host { return &Host{pool: p, hostID: id} })
}

// Close drops every connection. Scripts that are running go on.
func (p *Pool) Close() error {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.open {
		c.closeLocked()
	}
	return nil
}

func (p *Pool) resolve(ctx context.Context, id hostID) (*sshconfig.Settings, error) {
	loaded := p.configs.get(id.login.ConfigFile, func() loadedConfig {
		config, err := sshconfig.Load(id.login.ConfigFile, sshconfig.ThisMachine())
		return loadedConfig{config, err}
	})
	if loaded.err != nil {
		return nil, loaded.err
	}
	settings, err := loaded.config.Resolve(ctx, id.query)
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		p.warnings.get(warning, func() bool {
			if p.options.Warn != nil {
				p.options.Warn(warning)
			}
			return true
		})
	}
	return settings, nil
}

// reserve takes file descriptors for a new connection, closing idle connections to find them.
// If all are in use it waits, unless the caller is one that others wait for.
func (p *Pool) reserve(ctx context.Context, descriptors int, urgent bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.wakeLocked()
	for ctx.Err() == nil {
		for p.room < descriptors && p.idle.Len() > 0 {
			oldest, _ := p.idle.Front().Value.(*connection)
			if len(oldest.idleShells) > 0 {
				oldest.host.retired = time.Now()
			}
			oldest.closeLocked()
		}
		if p.room >= descriptors || urgent {
			p.room -= descriptors
			return nil
		}
		woken := make(chan struct{}, 1)
		waiter := p.waiters.PushBack(woken)
		p.mu.Unlock()
		select {
		case <-woken:
		case <-ctx.Done():
		}
		p.mu.Lock()
		p.waiters.Remove(waiter)
	}
	return ctx.Err()
}

// wakeLocked wakes the first waiting dial if it may find room. That one wakes the next.
func (p *Pool) wakeLocked() {
	if first := p.waiters.Front(); first != nil && (p.room > 0 || p.idle.Len() > 0) {
		woken, _ := p.waiters.Remove(first).(chan struct{})
		woken <- struct{}{}
	}
}
