package sshconfig

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // OpenSSH defines %C as a SHA-1.
	"errors"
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

func (l *lookup) expandCommand(command string) (string, error) {
	if err := l.checkNames(command); err != nil {
		return "", err
	}
	return l.expand(token, command)
}

// checkNames refuses names that a shell would interpret, since they come from the cluster.
func (l *lookup) checkNames(command string) error {
	for _, name := range []string{l.query.Name, l.hostName(), l.query.User} {
		if name != "" && !inertInShell.MatchString(name) {
			return fmt.Errorf("the name %q is not safe to put into the command %q", name, command)
		}
	}
	return nil
}

func (l *lookup) expand(syntax *regexp.Regexp, text string) (string, error) {
	return expand(syntax, text, l.token)
}

func expand(syntax *regexp.Regexp, text string, valueOf func(token string) (string, bool)) (string, error) {
	var err error
	expanded := syntax.ReplaceAllStringFunc(text, func(name string) string {
		value, ok := valueOf(name)
		if !ok {
			err = fmt.Errorf("cannot expand %s in %q", name, text)
		}
		return value
	})
	return expanded, err
}

var errNeedsHost = errors.New("it depends on the host")

// expand fills in the variables and the tokens that are the same for every host.
func (l Local) expand(text string) (string, error) {
	for _, name := range token.FindAllString(text, -1) {
		if _, ok := l.token(name); !ok {
			return "", errNeedsHost
		}
	}
	return expand(tokenOrVariable, text, l.token)
}

func (l Local) token(name string) (string, bool) {
	if variable, ok := strings.CutPrefix(name, "${"); ok {
		return os.LookupEnv(strings.TrimSuffix(variable, "}"))
	}
	shortName, _, _ := strings.Cut(l.Hostname, ".")
	value, ok := map[string]string{"%%": "%", "%d": l.Home, "%i": strconv.Itoa(os.Getuid()), "%L": shortName, "%l": l.Hostname, "%u": l.User}[name]
	return value, ok
}

func (l *lookup) token(name string) (string, bool) {
	switch name {
	case "%C":
		connection := l.config.local.Hostname + l.hostName() + l.port() + l.user() + l.lastJump()
		return fmt.Sprintf("%x", sha1.Sum([]byte(connection))), true //nolint:gosec // See the import.
	case "%h":
		return l.hostName(), true
	case "%j":
		return l.lastJump(), true
	case "%k":
		return cmp.Or(strings.ToLower(l.value("hostkeyalias")), l.query.Name), true
	case "%n":
		return l.query.Name, true
	case "%p":
		return l.port(), true
	case "%r":
		return l.user(), true
	}
	return l.config.local.token(name)
}

// lastJump is the name of the jump host next to the target, or empty.
func (l *lookup) lastJump() string {
	if !l.proxied() || l.found["proxy"][0].keyword != "proxyjump" {
		return ""
	}
	jumps, err := parseJumps(l.value("proxy"))
	if err != nil {
		return "" // readProxy reports it.
	}
	return jumps[len(jumps)-1].Name
}

func (l *lookup) port() string {
	if l.query.Port != 0 {
		return strconv.Itoa(l.query.Port)
	}
	return cmp.Or(l.value("port"), "22")
}
