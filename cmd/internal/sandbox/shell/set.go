package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const optionLetters = "aCefmnux"

var optionNames = map[string]string{
	"allexport": "a", "noclobber": "C", "errexit": "e", "noglob": "f", "monitor": "m", "noexec": "n", "nounset": "u", "xtrace": "x",
}

// setOptions takes the leading options, and returns the rest, with a "--" still in it.
func (s *shell) setOptions(args []string, allowed string) ([]string, error) {
	for len(args) > 0 && len(args[0]) > 1 && args[0] != "--" && strings.ContainsAny(args[0][:1], "-+") {
		option, letters := args[0], args[0][1:]
		args = args[1:]
		if others, named := strings.CutSuffix(letters, "o"); named && len(args) > 0 {
			if optionNames[args[0]] == "" {
				return nil, Failf(2, "Illegal option -o %s", args[0])
			}
			letters, args = others+optionNames[args[0]], args[1:]
		}
		if strings.Trim(letters, allowed) != "" {
			return nil, Failf(2, "Illegal option %s", option)
		}
		for _, letter := range []byte(letters) {
			if s.options[letter] = true; option[0] == '+' {
				delete(s.options, letter)
			}
		}
	}
	return args, nil
}

func (s *shell) set(args []string) error {
	args, err := s.setOptions(args, optionLetters)
	if err != nil {
		s.flow = exiting
	} else if len(args) > 0 {
		s.params = skipDashes(args)
	}
	return err
}

func (s *shell) shift(args []string) error {
	n, err := count(args, 1)
	if err != nil || n > len(s.params) {
		s.flow = exiting
		return Failf(2, "can't shift that many")
	}
	s.params = s.params[n:]
	return nil
}

// declare is export, readonly and local.
func (s *shell) declare(kind string, args []string) error {
	if kind == "local" && s.shadowed == nil {
		return Failf(2, "not in a function")
	}
	for _, arg := range skipDashes(args) {
		name, value, hasValue := strings.Cut(arg, "=")
		if !syntax.ValidName(name) {
			s.flow = exiting
			return Failf(2, "%s: bad variable name", name)
		}
		if _, saved := s.shadowed[name]; kind == "local" && !saved {
			s.shadowed[name] = s.variables[name]
		}
		if hasValue {
			if err := s.Set(name, scalar(value)); err != nil {
				s.flow = exiting
				return Failf(2, "%v", err)
			}
		}
		variable := s.variables[name]
		variable.Exported = variable.Exported || kind == "export"
		variable.ReadOnly = variable.ReadOnly || kind == "readonly"
		s.variables[name] = variable
	}
	return nil
}

func (s *shell) unset(args []string) error {
	flags, names, err := ParseLeading(args, "f v")
	for _, name := range names {
		switch {
		case flags.Has("f"):
			delete(s.functions, name)
		case s.variables[name].ReadOnly:
			return Failf(2, "%s: is read only", name)
		default:
			delete(s.variables, name)
		}
	}
	return err
}

func (s *shell) read(args []string) error {
	flags, names, err := ParseLeading(args, "r")
	if err != nil || len(names) == 0 {
		return Failf(2, "usage: read [-r] NAME...")
	}
	line, err := readLine(s.Stdin())
	for !flags.Has("r") && err == nil && strings.HasSuffix(line, "\\\n") {
		var more string
		more, err = readLine(s.Stdin())
		line = strings.TrimSuffix(line, "\\\n") + more
	}
	values := expand.ReadFields(s.expansion(), strings.TrimSuffix(line, "\n"), len(names), flags.Has("r"))
	values = append(values, make([]string, len(names))...)
	for i, name := range names {
		s.assign(name, values[i])
	}
	return Status(statusOf(err == nil))
}
