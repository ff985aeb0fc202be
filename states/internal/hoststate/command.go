package hoststate

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"orchd/modules/ssh"
)

// Command holds the arguments of cmd.run and cmd.local.
type Command struct {
	Script string            `yaml:"script" arg:"short,script" doc:"A script for sh, or for the interpreter that its #! line names. Values reach it through env."`
	Argv   []string          `yaml:"argv" arg:"short" doc:"A program and its arguments, which no shell interprets."`
	Env    map[string]string `yaml:"env" doc:"Environment variables for the command and its guards."`
	Stdin  string            `yaml:"stdin" doc:"The command's standard input."`
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Validate refuses what no process could be given.
func (c *Command) Validate() error {
	switch {
	case c.Script != "" && len(c.Argv) > 0:
		return errors.New("give script or argv, not both")
	case strings.TrimSpace(c.Script) == "" && len(c.Argv) == 0:
		return errors.New("give a script or an argv")
	case len(c.Argv) > 0 && (c.Argv[0] == "" || c.Argv[0][0] == '-'):
		return fmt.Errorf("argv must begin with a program, not %q", c.Argv[0])
	case strings.ContainsRune(c.script(), 0):
		return errors.New("a command cannot hold a NUL byte")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !variablePattern.MatchString(name) {
			return fmt.Errorf("env: %q is not a variable's name; use letters, digits and underscores", name)
		}
		if strings.ContainsRune(c.Env[name], 0) {
			return fmt.Errorf("env: %s holds a NUL byte; pass it through stdin", name)
		}
	}
	return nil
}

// Environ lets the step's guards see its variables.
func (c *Command) Environ() map[string]string { return c.Env }

func (c *Command) script() string {
	if len(c.Argv) == 0 {
		return interpreted(c.Script)
	}
	return "exec " + ssh.QuoteAll(c.Argv)
}

// intent says what would run. It leaves out the arguments, which may be secret.
func (c *Command) intent() string {
	if len(c.Argv) > 0 {
		return "would run " + c.Argv[0]
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(c.Script), "\n")
	if rest != "" {
		first += " ..."
	}
	return "would run: " + first
}
