package ssh

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"orchd/modules/ssh/internal/hostkeys"
	"orchd/modules/ssh/internal/sshconfig"
)

var errKnownHostsCommand = errors.New("the KnownHostsCommand failed")

// expectedKeys returns the types of key that the host is known by, and whether an authority vouches for it.
func (d *dialer) expectedKeys(ctx context.Context) (types []string, certified bool, err error) {
	host := d.knownAs()
	if host.Listed, err = d.listKeys(ctx, host, sshconfig.KeyQuery{Reason: "ORDER", Type: "NONE", Key: "NONE", Fingerprint: "NONE"}); err != nil {
		return nil, false, err
	}
	return d.pool.hostKeys.Expect(host)
}

func (d *dialer) verifyKey(ctx context.Context, key ssh.PublicKey) (err error) {
	host := d.knownAs()
	host.Listed, err = d.listKeys(ctx, host, sshconfig.KeyQuery{
		Reason: "HOSTNAME", Type: key.Type(), Key: base64.StdEncoding.EncodeToString(key.Marshal()), Fingerprint: ssh.FingerprintSHA256(key),
	})
	if err != nil {
		return err
	}
	return d.pool.hostKeys.Verify(host, key)
}

// listKeys returns what the KnownHostsCommand, if there is one, prints for each of the host's names.
// A failure is fatal, since the missing lines might have revoked a key.
func (d *dialer) listKeys(ctx context.Context, host hostkeys.Host, query sshconfig.KeyQuery) (string, error) {
	if d.settings.KnownHostsCommand == nil {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	var lines strings.Builder
	for _, query.Name = range host.Names {
		argv, err := d.settings.KnownHostsCommand(query)
		if err != nil {
			return "", fmt.Errorf("%w: %w", errKnownHostsCommand, err)
		}
		var complaints lastWords
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...) //nolint:gosec // The operator's own config names it.
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &lines, &complaints, time.Second
		if err := cmd.Run(); err != nil {
			return "", fmt.Errorf("%w: %s", errKnownHostsCommand, strings.TrimSuffix(fmt.Sprintf("%v: %s", err, &complaints), ": "))
		}
		lines.WriteByte('\n')
	}
	return lines.String(), nil
}

// knownAs says where the host's key is looked up.
func (d *dialer) knownAs() hostkeys.Host {
	s := d.settings
	host := hostkeys.Host{Principals: []string{s.HostName}, Hash: s.HashKnownHosts, CAAlgorithms: caAlgorithms(s)}
	host.AcceptNew = s.AcceptNew && !d.refuseNewKeys.Load()
	if s.HostKeyAlias != "" {
		host.Principals = []string{s.HostKeyAlias}
	} else if name := strings.ToLower(d.query.Name); strings.EqualFold(s.HostName, d.query.Address) && name != s.HostName {
		// An operator who types `ssh NAME` knows the host by its name, not by the address that the cluster reports.
		host.Principals = append(host.Principals, name)
	}
	if s.Port != 22 && s.HostKeyAlias == "" {
		for _, name := range host.Principals {
			host.Names = append(host.Names, "["+name+"]:"+strconv.Itoa(s.Port))
		}
	}
	host.Names = append(host.Names, host.Principals...)

	files := s.UserKnownHosts
	if own := d.login.KnownHostsFile; own != "" && d.depth > 0 {
		files = append([]string{own}, files...)
	} else if own != "" {
		files = []string{own}
	}
	if len(files) > 0 {
		host.RecordIn = files[0]
	}
	host.Files = slices.Concat(files, s.GlobalKnownHosts)
	return host
}
