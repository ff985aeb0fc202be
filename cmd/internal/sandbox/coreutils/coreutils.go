// Package coreutils holds the everyday commands of a simulated host.
// They take the common options only, and refuse the others rather than ignore them.
package coreutils

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

// Lookup returns the command of that name, or nil.
func Lookup(name string) shell.Command { return commands[name] }

var commands = map[string]shell.Command{
	"base64":    withFlags("d|decode w|wrap=", base64Command),
	"basename":  withFlags("", basename),
	"cat":       withFlags("", cat),
	"chmod":     withFlags("", chmod),
	"chown":     withFlags("", chown),
	"cp":        withFlags("f|force p r|R|recursive a|archive", cp),
	"cut":       withFlags("d= f=", cut),
	"date":      withFlags("u|utc", date),
	"dirname":   withFlags("", dirname),
	"env":       env,
	"grep":      withFlags("q|quiet s v c i x F E e=", grep),
	"head":      head,
	"id":        withFlags("u g n", id),
	"ln":        withFlags("s f n", ln),
	"ls":        withFlags("1 a|A d", ls),
	"mkdir":     withFlags("p|parents m|mode=", mkdir),
	"mktemp":    withFlags("d q", mktemp),
	"mv":        withFlags("f|force T", mv),
	"readlink":  withFlags("f", readlink),
	"rm":        withFlags("f|force r|R|recursive d", rm),
	"rmdir":     withFlags("", rmdir),
	"seq":       seq,
	"sha256sum": withFlags("", sha256sum),
	"sleep":     sleep,
	"sort":      withFlags("r u n", sortCommand),
	"stat":      withFlags("L c|format=", stat),
	"sync":      func(*shell.Process, []string) error { return nil },
	"tail":      tail,
	"tee":       withFlags("a|append", tee),
	"touch":     withFlags("", touch),
	"tr":        withFlags("d", tr),
	"wc":        withFlags("c l w", wc),
	"whoami":    func(p *shell.Process, _ []string) error { return id(p, shell.Flags{"u": "", "n": ""}, nil) },
}

var errOperand = errors.New("missing operand")

func withFlags(spec string, run func(*shell.Process, shell.Flags, []string) error) shell.Command {
	return func(p *shell.Process, args []string) error {
		flags, operands, err := shell.Parse(args, spec)
		if err != nil {
			return err
		}
		return run(p, flags, operands)
	}
}

// each calls do for every name, also after a failure.
func each(names []string, do func(name string) error) (all error) {
	if len(names) == 0 {
		return errOperand
	}
	for _, name := range names {
		if err := do(name); err != nil {
			all = errors.Join(all, fmt.Errorf("%s: %w", name, err))
		}
	}
	return all
}

// eachInput calls do for every named file, or for standard input.
func eachInput(p *shell.Process, names []string, do func(name string, input io.Reader) error) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	return each(names, func(name string) error {
		if name == "-" || name == "/dev/stdin" {
			return do(name, p.Stdin())
		}
		file, err := p.FS().Open(p.Abs(name), os.O_RDONLY, 0)
		if err != nil {
			return err
		}
		return do(name, file)
	})
}

func readInputs(p *shell.Process, names []string) (string, error) {
	var text strings.Builder
	err := eachInput(p, names, func(_ string, input io.Reader) error {
		_, err := io.Copy(&text, input)
		return err
	})
	return text.String(), err
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}
