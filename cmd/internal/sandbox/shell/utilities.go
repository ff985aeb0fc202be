package shell

import (
	"io"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// utility returns the commands that are both built in and programs.
func utility(name string) Command {
	switch name {
	case ":", "true":
		return func(*Process, []string) error { return nil }
	case "false":
		return func(*Process, []string) error { return Status(1) }
	case "echo":
		return echo
	case "printf":
		return printf
	case "pwd":
		return func(p *Process, _ []string) error { return printf(p, []string{`%s\n`, p.Abs(".")}) }
	case "kill":
		return kill
	case "test":
		return test
	case "[":
		return bracket
	}
	return nil
}

// echo interprets backslashes, as Debian's sh does.
func echo(p *Process, args []string) error {
	format := `%b\n`
	if len(args) > 0 && args[0] == "-n" {
		format, args = "%b", args[1:]
	}
	return printf(p, []string{format, strings.Join(args, " ")})
}

func printf(p *Process, args []string) error {
	if args = skipDashes(args); len(args) == 0 {
		return Failf(2, "usage: printf format [arg ...]")
	}
	format, args := args[0], args[1:]
	var out strings.Builder
	for {
		text, used, err := expand.Format(&expand.Config{}, format, args)
		if err != nil {
			return err
		}
		out.WriteString(text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			_, err := io.WriteString(p.Stdout(), out.String())
			return err
		}
	}
}
