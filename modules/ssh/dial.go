package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"orchd/modules/ssh/internal/hostkeys"
	"orchd/modules/ssh/internal/sshconfig"
)

const (
	defaultConnectTimeout = 5 * time.Second
	// defaultProxyTimeout is longer, since a ProxyCommand may first log in to a cloud.
	defaultProxyTimeout = 30 * time.Second
	maxJumps            = 8
	// maxRedials, with pauses that double from firstRedial, rides out a server at its MaxStartups.
	maxRedials  = 5
	firstRedial = 30 * time.Millisecond
)

var (
	errClosed  = errors.New("the connection pool is closed")
	errDropped = errors.New("the server closed the connection before the login")
)

// A dialer makes one connection.
type dialer struct {
	*Host
	settings *sshconfig.Settings
	address  string
	timeout  time.Duration
	// jump is the host to go through, if any.
	jump *Host
	// keyTypes, if set, are the types of host key to ask for first.
	keyTypes []string
	// knocked says that the dial got past the jump hosts; loginRefused, that it got as far as the login.
	knocked, loginRefused bool
}

// dial logs in. An urgent dial does not wait for room in the pool.
func (h *Host) dial(ctx context.Context, urgent bool) (*connection, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.pool.ctx, cancel)()
	if err := h.pace.wait(ctx); err != nil {
		return nil, err
	}
	d, err := h.newDialer(ctx)
	if err != nil {
		return nil, err
	}
	c, err := d.insist(ctx, urgent)
	switch {
	case err == nil || !d.knocked:
		h.pace.note(nil, unnoticed)
	case d.loginRefused:
		h.pace.note(err, loginRefused)
	default:
		h.pace.note(err, receptionOf(err))
	}
	return c, err
}

// insist tries again where another type of host key, or a moment's wait, may help.
func (d *dialer) insist(ctx context.Context, urgent bool) (*connection, error) {
	for redials := 0; ; redials++ {
		c, err := d.try(ctx, urgent)
		if keyErr, ok := errors.AsType[*hostkeys.Error](err); ok && keyErr.OtherTypes != nil && d.keyTypes == nil {
			d.keyTypes = keyErr.OtherTypes
			continue
		}
		delay := firstRedial << redials
		again := errors.Is(err, errDropped) && redials < maxRedials && d.knocked && !d.pace.isLimited()
		if !again || !pause(ctx, delay+rand.N(delay)) { //nolint:gosec // Jitter.
			return c, err
		}
	}
}

func (h *Host) newDialer(ctx context.Context) (*dialer, error) {
	if h.depth > maxJumps {
		return nil, h.fail(ErrLogin, errors.New("ProxyJump goes round in a loop; give the jump host `ProxyJump none`"))
	}
	settings, err := h.pool.resolve(ctx, h.hostID)
	if expired(ctx) {
		return nil, h.fail(ErrUnreachable, ctx.Err())
	}
	if err != nil {
		return nil, h.fail(ErrLogin, err)
	}
	d := &dialer{
		Host: h, settings: settings, jump: h.via,
		address: net.JoinHostPort(settings.HostName, strconv.Itoa(settings.Port)),
		timeout: cmp.Or(settings.ConnectTimeout, defaultConnectTimeout),
	}
	if h.via == nil && settings.ProxyCommand != "" {
		d.timeout = cmp.Or(settings.ConnectTimeout, defaultProxyTimeout)
	}
	if h.via == nil {
		for _, hop := range settings.ProxyJump {
			d.jump = h.pool.host(hostID{query: hop, login: h.login, via: d.jump, depth: h.depth + 1})
		}
	}
	return d, nil
}

func (d *dialer) try(ctx context.Context, urgent bool) (*connection, error) {
	c, err := d.register(ctx, urgent)
	if err != nil {
		return nil, d.fail(ErrUnreachable, err)
	}
	if err := d.logIn(ctx, c); err != nil {
		c.close()
		return nil, err
	}
	go c.keepAlive()
	return c, nil
}

func (d *dialer) register(ctx context.Context, urgent bool) (*connection, error) {
	p := d.pool
	c := &connection{host: d.Host, user: d.settings.User, descriptors: 1, users: 1}
	if d.settings.ProxyCommand != "" {
		c.descriptors = proxyDescriptors
	}
	err := p.reserve(ctx, c.descriptors, urgent)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, errClosed
	}
	if err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	p.open[c] = true
	return c, nil
}

func (d *dialer) logIn(ctx context.Context, c *connection) error {
	// The jump host comes first: waiting for it with a handshake slot in hand could deadlock.
	var bastion *connection
	if d.jump != nil {
		var err error
		if bastion, err = d.jump.connect(ctx); err != nil {
			return fmt.Errorf("%s: jump host %w", d.query.Name, err)
		}
	}
	server := d.pool.serverHandshakes.get(d.address, func() semaphore { return make(semaphore, maxHandshakesPerServer) })
	if err := server.acquire(ctx); err != nil {
		if bastion != nil {
			bastion.release()
		}
		return d.fail(ErrUnreachable, err)
	}
	defer server.release()
	d.knocked = true
	w, err := d.openWire(ctx, c, bastion)
	if err != nil {
		return err
	}
	d.pool.mu.Lock()
	c.wire = w
	d.pool.mu.Unlock()
	if !d.skipsQueues() {
		if err := d.pool.handshakes.acquire(ctx); err != nil {
			w.close()
			return d.fail(ErrUnreachable, err)
		}
		defer d.pool.handshakes.release()
	}
	c.client, err = d.handshake(ctx, w)
	return err
}

func (d *dialer) openWire(ctx context.Context, c, bastion *connection) (*wire, error) {
	limited, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	w := &wire{}
	var err error
	switch {
	case bastion != nil:
		w.Conn, err = bastion.tunnel(limited, d.address)
	case d.settings.ProxyCommand != "":
		w.Conn, err = startProxy(c.ctx, d.settings.ProxyCommand, &w.complaints)
	default:
		w.Conn, err = new(net.Dialer).DialContext(limited, d.settings.Network, d.address)
	}
	switch {
	case err == nil:
		return w, nil
	case expired(ctx):
		return nil, d.fail(ErrUnreachable, ctx.Err())
	case expired(limited):
		return nil, d.fail(ErrUnreachable, fmt.Errorf("%s did not answer in %v", d.address, d.timeout))
	case errors.Is(err, ErrForwardingRefused):
		return nil, d.fail(ErrLogin, opaque(err))
	}
	return nil, d.fail(ErrUnreachable, opaque(err))
}

// opaque keeps an error's text and drops its class, which is about another host or another stage.
func opaque(err error) error { return errors.New(err.Error()) }
