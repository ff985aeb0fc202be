package hoststate

import (
	"path"
	"regexp"
	"strings"

	"orchd/modules/ssh"
)

var (
	// As for Linux, all that follows the interpreter is one argument.
	shebang = regexp.MustCompile(`\A#![ \t]*(\S+)[ \t]*(.*)`)
	shFlags = regexp.MustCompile(`^-[aCefnuvx]+$`)
)

// interpreted returns a script for sh that has the interpreter in the #! line, if there is one, run the script.
// The interpreter reads it from a pipe, so it keeps its standard input and stays out of the process list.
func interpreted(script string) string {
	line := shebang.FindStringSubmatch(script)
	if line == nil {
		return script
	}
	program, argument := line[1], strings.TrimSpace(line[2])
	switch name := path.Base(program); {
	case name == "sh" && argument == "", name == "env" && argument == "sh":
		return script
	case name == "sh" && shFlags.MatchString(argument):
		return "set " + argument + script[len(line[0]):]
	}
	command := ssh.Quote(program)
	if argument != "" {
		command += " " + ssh.Quote(argument)
	}
	return "{ printf '%s\\n' " + ssh.Quote(script) + " | " + command + " /dev/fd/9 9<&0 <&8 8<&-; } 8<&0"
}
