package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"orchd/modules/ssh/internal/hostkeys"
	"orchd/modules/ssh/internal/sshconfig"
)

// loginTimeout bounds a login once the server has spoken.
const loginTimeout = 15 * time.Second

// hostKeyAlgorithms and their certificates are in OpenSSH's order.
var (
	hostKeyAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	hostCertAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

func (d *dialer) handshake(ctx context.Context, w *wire) (*ssh.Client, error) {
	defer context.AfterFunc(ctx, w.close)()
	config, err := d.clientConfig(ctx)
	if err != nil {
		return nil, err
	}
	giveUp := func() {
		w.silent.Store(true)
		w.close()
	}
	greeting := time.AfterFunc(d.timeout, func() {
		if !w.greeted.Load() {
			giveUp()
		}
	})
	defer greeting.Stop()
	limit := d.timeout + loginTimeout
	deadline := time.AfterFunc(limit, giveUp)
	defer deadline.Stop()
	keys := &identities{dialer: d, whileAsking: func() func() {
		deadline.Stop()
		return func() { deadline.Reset(limit) }
	}}
	config.AuthCallback = func(server *ssh.ClientAuthContext) (ssh.AuthMethod, error) { return keys.next(ctx, server), nil }

	ctx, cancel := context.WithCancel(ctx) // Its end hangs up on the agent.
	defer cancel()
	client, err := interruptibly(ctx, func() (*ssh.Client, error) {
		conn, channels, requests, err := ssh.NewClientConn(w, d.address, config)
		if err != nil {
			return nil, err
		}
		return ssh.NewClient(conn, channels, requests), nil
	}, func(*ssh.Client) { w.close() })
	if ctx.Err() != nil {
		return nil, d.fail(ErrUnreachable, ctx.Err())
	}
	if err != nil {
		return nil, d.classify(err, w, keys)
	}
	return client, nil
}

func (d *dialer) classify(err error, w *wire, keys *identities) error {
	if keyErr, ok := errors.AsType[*hostkeys.Error](err); ok {
		return d.fail(ErrHostKey, keyErr)
	}
	_, mismatch := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	text := err.Error()
	d.loginRefused = keys.asked && !w.silent.Load()
	switch {
	case errors.Is(err, errWeakHostKey), errors.Is(err, errKnownHostsCommand):
		return d.fail(ErrHostKey, err)
	case mismatch, errors.Is(err, errCannotSign):
		return d.fail(ErrLogin, err)
	case w.silent.Load():
		return d.fail(ErrUnreachable, fmt.Errorf("%s accepted the connection, but did not answer in time", d.address))
	// The library has no types for these two.
	case keys.declined, strings.Contains(text, "unable to authenticate"):
		return d.fail(ErrLogin, fmt.Errorf("%s@%s: %s", d.settings.User, d.address, keys.report()))
	case strings.Contains(strings.ToLower(text), "too many authentication failures"):
		return d.fail(ErrLogin, fmt.Errorf("%s@%s: too many keys were tried; name the right one with IdentityFile", d.settings.User, d.address))
	case w.complaints.String() != "":
		return d.fail(ErrUnreachable, fmt.Errorf("the ProxyCommand says: %s", &w.complaints))
	case !keys.asked:
		return d.fail(ErrUnreachable, fmt.Errorf("%s: %w (%w)", d.address, errDropped, err))
	}
	return d.fail(ErrUnreachable, err)
}

func (d *dialer) clientConfig(ctx context.Context) (*ssh.ClientConfig, error) {
	types, certified, err := d.expectedKeys(ctx)
	if err != nil {
		return nil, d.fail(ErrHostKey, err)
	}
	if d.keyTypes != nil {
		types, certified = d.keyTypes, false
	}
	s, secure, insecure := d.settings, ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	config := &ssh.ClientConfig{
		User: s.User,
		Config: ssh.Config{
			Ciphers:      sshconfig.Algorithms(s.Ciphers, secure.Ciphers, insecure.Ciphers),
			MACs:         sshconfig.Algorithms(s.MACs, secure.MACs, insecure.MACs),
			KeyExchanges: sshconfig.Algorithms(s.KexAlgorithms, secure.KeyExchanges, append(insecure.KeyExchanges, "curve25519-sha256@libssh.org")),
		},
		HostKeyAlgorithms: preferKnown(
			sshconfig.Algorithms(s.HostKeyAlgorithms, slices.Concat(hostKeyAlgorithms, hostCertAlgorithms), []string{ssh.KeyAlgoRSA}),
			types, certified),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if err := checkSize(key, s); err != nil {
				return fmt.Errorf("%w: %w", errWeakHostKey, err)
			}
			return d.verifyKey(ctx, key)
		},
	}
	for directive, algorithms := range map[string][]string{
		"Ciphers": config.Ciphers, "MACs": config.MACs, "KexAlgorithms": config.KeyExchanges, "HostKeyAlgorithms": config.HostKeyAlgorithms,
	} {
		if len(algorithms) == 0 {
			return nil, d.fail(ErrLogin, fmt.Errorf("%s in the SSH config leaves no algorithm that orchd supports", directive))
		}
	}
	return config, nil
}

// preferKnown puts first the algorithms whose keys can be verified. A server shows only one key.
func preferKnown(algorithms, keyTypes []string, certified bool) []string {
	rank := func(algorithm string) int {
		switch {
		case certified && slices.Contains(hostCertAlgorithms, algorithm):
			return 0
		case slices.Contains(keyTypes, algorithm),
			slices.Contains(keyTypes, ssh.KeyAlgoRSA) && (algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256):
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}
