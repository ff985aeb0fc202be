package sshconfig

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // OpenSSH defines %C as a SHA-1.
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Local describes the machine and the user that orchd runs as.
type Local struct{ User, Home, Hostname string }

// ThisMachine looks Local up. What cannot be found stays empty.
func ThisMachine() Local {
	local := Local{User: os.Getenv("USER"), Home: os.Getenv("HOME")}
	if u, err := user.Current(); err == nil {
		local.User, local.Home = u.Username, cmp.Or(local.Home, u.HomeDir)
	}
	local.Hostname, _ = os.Hostname()
	return local
}

// Shell prepares a command of the config as ssh does, in the user's shell.
func Shell(ctx context.Context, command string) *exec.Cmd {
	shell := os.Getenv("SHELL")
	if shell == "" || filepath.Base(shell) == "nologin" || filepath.Base(shell) == "false" {
		shell = "/bin/sh"
	}
	return exec.CommandContext(ctx, shell, "-c", command)
}

func (l Local) expandHome(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	name, tilde := strings.CutPrefix(first, "~")
	if !tilde {
		return path
	}
	if name == "" {
		return filepath.Join(l.Home, rest)
	}
	if u, err := user.Lookup(name); err == nil {
		return filepath.Join(u.HomeDir, rest)
	}
	return path
}

var (
	token           = regexp.MustCompile(`%.?`)
	tokenOrVariable = regexp.MustCompile(`%.?|\$\{[^}]*\}`)
	inertInShell    = regexp.MustCompile(`^[\pL\pN_.:@%+][\pL\pN_.:@%+=,/-]*$`)
)

func (l *lookup) expandPath(path string) (string, error) {
	return l.expand(tokenOrVariable, l.config.local.expandHome(path))
}

// expandCommand refuses names that a shell would interpret, since they come from the cluster.
func (l *lookup) expandCommand(command string) (string, error) {
	for _, name := range []string{l.query.Name, l.hostName(), l.query.User} {
		if name != "" && !inertInShell.MatchString(name) {
			return "", fmt.Errorf("the name %q is not safe to put into the command %q", name, command)
		}
	}
	return l.expand(token, command)
}

func (l *lookup) expand(syntax *regexp.Regexp, text string) (string, error) {
	var err error
	expanded := syntax.ReplaceAllStringFunc(text, func(name string) string {
		value, ok := l.token(name)
		if !ok {
			err = fmt.Errorf("cannot expand %s in %q", name, text)
		}
		return value
	})
	return expanded, err
}

func (l *lookup) token(name string) (string, bool) {
	if variable, ok := strings.CutPrefix(name, "${"); ok {
		return os.LookupEnv(strings.TrimSuffix(variable, "}"))
	}
	local := l.config.local
	shortName, _, _ := strings.Cut(local.Hostname, ".")
	value, ok := map[string]string{
		"%%": "%",
		"%C": fmt.Sprintf("%x", sha1.Sum([]byte(local.Hostname+l.hostName()+l.port()+l.user()))), //nolint:gosec // See the import.
		"%d": local.Home,
		"%h": l.hostName(),
		"%i": strconv.Itoa(os.Getuid()),
		"%k": cmp.Or(l.value("hostkeyalias"), l.query.Name),
		"%L": shortName,
		"%l": local.Hostname,
		"%n": l.query.Name,
		"%p": l.port(),
		"%r": l.user(),
		"%u": local.User,
	}[name]
	return value, ok
}

func (l *lookup) port() string {
	if l.query.Port != 0 {
		return strconv.Itoa(l.query.Port)
	}
	return cmp.Or(l.value("port"), "22")
}
