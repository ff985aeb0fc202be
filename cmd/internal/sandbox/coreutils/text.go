package coreutils

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

// basicToExtended swaps the characters that a basic regular expression escapes the other way round.
var basicToExtended = strings.NewReplacer(`\\`, `\\`,
	`\(`, `(`, `\)`, `)`, `\|`, `|`, `\+`, `+`, `\?`, `?`, `\{`, `{`, `\}`, `}`,
	`(`, `\(`, `)`, `\)`, `|`, `\|`, `+`, `\+`, `?`, `\?`, `{`, `\{`, `}`, `\}`)

func grepPattern(flags shell.Flags, expr string) (*regexp.Regexp, error) {
	if flags.Has("F") {
		expr = regexp.QuoteMeta(expr)
	} else if !flags.Has("E") {
		expr = basicToExtended.Replace(expr)
	}
	if flags.Has("x") {
		expr = "^(?:" + expr + ")$"
	}
	if flags.Has("i") {
		expr = "(?i)" + expr
	}
	return regexp.Compile(expr)
}

func grep(p *shell.Process, flags shell.Flags, args []string) error {
	if flags.Has("e") {
		args = append([]string{flags["e"]}, args...)
	}
	if len(args) == 0 {
		return shell.Failf(2, "missing pattern")
	}
	pattern, badPattern := grepPattern(flags, args[0])
	text, err := readInputs(p, args[1:])
	if err != nil && flags.Has("s") {
		return shell.Status(2)
	}
	if err = errors.Join(badPattern, err); err != nil {
		return shell.Failf(2, "%v", err)
	}
	found := slices.DeleteFunc(splitLines(text), func(line string) bool { return pattern.MatchString(line) == flags.Has("v") })
	if flags.Has("c") {
		p.Printf("%d\n", len(found))
	} else if !flags.Has("q") {
		printLines(p, found)
	}
	if len(found) == 0 {
		return shell.Status(1)
	}
	return nil
}

func printLines(p *shell.Process, lines []string) {
	if len(lines) > 0 {
		p.Printf("%s\n", strings.Join(lines, "\n"))
	}
}

func sortCommand(p *shell.Process, flags shell.Flags, names []string) error {
	text, err := readInputs(p, names)
	lines := splitLines(text)
	slices.Sort(lines)
	if flags.Has("n") {
		slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(leadingNumber(a), leadingNumber(b)) })
	}
	if flags.Has("u") {
		lines = slices.Compact(lines)
	}
	if flags.Has("r") {
		slices.Reverse(lines)
	}
	printLines(p, lines)
	return err
}

func leadingNumber(line string) (n float64) {
	_, _ = fmt.Sscan(line, &n) // A line without one counts as zero.
	return n
}

func wc(p *shell.Process, flags shell.Flags, names []string) error {
	text, err := readInputs(p, names)
	if err != nil {
		return err
	}
	var columns []string
	for i, count := range []int{strings.Count(text, "\n"), len(strings.Fields(text)), len(text)} {
		if len(flags) == 0 || flags.Has("lwc"[i:i+1]) {
			columns = append(columns, strconv.Itoa(count))
		}
	}
	p.Printf("%s\n", strings.Join(append(columns, names...), " "))
	return nil
}

func cut(p *shell.Process, flags shell.Flags, names []string) error {
	field, err := strconv.Atoi(flags["f"])
	if err != nil || field < 1 {
		return errors.New("only -f with one field is simulated")
	}
	text, err := readInputs(p, names)
	lines := splitLines(text)
	for i, line := range lines {
		if fields := strings.Split(line, cmp.Or(flags["d"], "\t")); len(fields) > 1 {
			lines[i] = append(fields, "")[min(field-1, len(fields))]
		}
	}
	printLines(p, lines)
	return err
}

var setShorthands = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\0`, "\x00", `\\`, `\`,
	"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:digit:]", "0-9", "[:space:]", " \t\n\r")

func expandSet(text string) (set []byte) {
	text = setShorthands.Replace(text)
	for i := 0; i < len(text); i++ {
		if i+2 >= len(text) || text[i+1] != '-' {
			set = append(set, text[i])
			continue
		}
		for c := int(text[i]); c <= int(text[i+2]); c++ {
			set = append(set, byte(c))
		}
		i += 2
	}
	return set
}

func tr(p *shell.Process, flags shell.Flags, sets []string) error {
	sets = append(sets, "", "")
	from, to := expandSet(sets[0]), expandSet(sets[1])
	if len(to) == 0 && !flags.Has("d") {
		return errOperand
	}
	text, err := readInputs(p, nil)
	var out []byte
	for _, c := range []byte(text) {
		if i := slices.Index(from, c); i < 0 {
			out = append(out, c)
		} else if !flags.Has("d") {
			out = append(out, to[min(i, len(to)-1)])
		}
	}
	p.Printf("%s", out)
	return err
}
