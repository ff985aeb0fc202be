package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Flags are a command's options, each under its first name, with its last value.
type Flags map[string]string

// Has reports whether the option was given.
func (f Flags) Has(name string) bool {
	_, ok := f[name]
	return ok
}

// Parse separates options from operands as GNU's getopt does. The spec lists the options,
// as in "f|force m|mode=", where "=" says that one takes a value. Any other is an error.
func Parse(args []string, spec string) (Flags, []string, error) { return parseFlags(args, spec, true) }

// ParseLeading is Parse for a command whose options end at the first operand.
func ParseLeading(args []string, spec string) (Flags, []string, error) {
	return parseFlags(args, spec, false)
}

func parseFlags(args []string, spec string, mixed bool) (flags Flags, operands []string, err error) {
	flags = Flags{}
	for len(args) > 0 && err == nil {
		arg := args[0]
		switch {
		case arg == "--":
			return flags, append(operands, args[1:]...), nil
		case len(arg) > 1 && arg[0] == '-':
			args, err = flags.take(spec, arg, args[1:])
		case !mixed:
			return flags, args, nil
		default:
			operands, args = append(operands, arg), args[1:]
		}
	}
	return flags, operands, err
}

// take records the options in arg, and returns what it left of rest.
func (f Flags) take(spec, arg string, rest []string) ([]string, error) {
	name, attached := arg[1:2], arg[2:]
	hasValue := attached != ""
	long := name == "-"
	if long {
		name, attached, hasValue = strings.Cut(attached, "=")
	}
	key, takesValue := findOption(spec, name)
	switch {
	case key == "":
		return nil, Failf(2, "option %s is unknown, or not simulated", arg)
	case takesValue && !hasValue && len(rest) == 0:
		return nil, Failf(2, "option %s requires an argument", arg)
	case takesValue && !hasValue:
		f[key] = rest[0]
		return rest[1:], nil
	case !takesValue && hasValue && !long:
		f[key] = ""
		return f.take(spec, "-"+attached, rest)
	}
	f[key] = attached
	return rest, nil
}

func findOption(spec, name string) (key string, takesValue bool) {
	for option := range strings.FieldsSeq(spec) {
		option, takesValue := strings.CutSuffix(option, "=")
		if names := strings.Split(option, "|"); slices.Contains(names, name) {
			return names[0], takesValue
		}
	}
	return "", false
}

func skipDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

// ParseInterval reads a time as sleep and timeout take it: seconds, unless it has a unit.
func ParseInterval(text string) (time.Duration, error) {
	withUnit := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		withUnit += "s"
	}
	interval, err := time.ParseDuration(withUnit)
	if err != nil || interval < 0 {
		return 0, fmt.Errorf("invalid time interval '%s'", text)
	}
	return interval, nil
}
