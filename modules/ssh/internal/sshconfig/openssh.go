package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// remoteCommand is what `Match command` is held against.
	remoteCommand = "sh"
	// fromOpenSSH is the position of the directives that ssh has worked out.
	fromOpenSSH = "`ssh -G`"
)

var errNeedsOpenSSH = errors.New("needs OpenSSH")

// openSSHVersion is the installed ssh's, such as OpenSSH_10.0p2, or empty.
var openSSHVersion = sync.OnceValue(func() string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "ssh", "-V").CombinedOutput() // Without ssh there is no version.
	version, _, _ := strings.Cut(string(out), " ")
	return strings.TrimSuffix(version, ",")
})

// find is lookup, but leaves to ssh the hosts for which orchd cannot read the config.
func (c *Config) find(ctx context.Context, query Query, address string) (*lookup, error) {
	l, err := c.lookup(ctx, query, address)
	if !errors.Is(err, errNeedsOpenSSH) {
		return l, err
	}
	if _, missing := exec.LookPath("ssh"); missing != nil {
		return nil, fmt.Errorf("%w; install ssh, or give orchd an SSH config without it", err)
	}
	l = &lookup{config: c, query: query, address: address, found: map[string][]directive{}}
	if failure := l.askOpenSSH(ctx); failure != nil {
		return nil, fmt.Errorf("%w, but %s failed: %w", err, fromOpenSSH, failure)
	}
	return l, nil
}

func (l *lookup) askOpenSSH(ctx context.Context) error {
	if err := l.checkNames("ssh -G"); err != nil {
		return err
	}
	args := []string{"-G"}
	if l.config.file != "" {
		args = append(args, "-F", l.config.file)
	}
	if l.query.User != "" {
		args = append(args, "-l", l.query.User)
	}
	if l.query.Port != 0 {
		args = append(args, "-p", strconv.Itoa(l.query.Port))
	}
	if l.address != "" {
		args = append(args, "-o", "HostName="+strings.ReplaceAll(l.address, "%", "%%"))
	}
	out, err := exec.CommandContext(ctx, "ssh", append(args, "--", l.query.Name, remoteCommand)...).Output() //nolint:gosec // The names are checked.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return errors.New(strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	for line := range strings.Lines(string(out)) {
		keyword, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		d := directive{keyword: keyword, name: keyword, text: text, args: []string{text}, position: fromOpenSSH}
		// ssh prints no quotes, so only where several words may stand does a space part them.
		if strings.HasSuffix(keyword, "knownhostsfile") || keyword == "knownhostscommand" {
			d.args, _ = splitWords(text)
		}
		if len(d.args) > 0 && text != "" {
			l.keep(d)
		}
	}
	// ssh prints its defaults as if the config had them.
	if strings.EqualFold(l.value("hostname"), l.query.Name) {
		delete(l.found, "hostname")
	}
	if keys := l.every("identityfile"); slices.Contains(keys, "~/.ssh/id_ecdsa_sk") && slices.Contains(keys, "~/.ssh/id_ed25519_sk") {
		delete(l.found, "identityfile")
	}
	return err
}
