package ssh

import (
	_ "embed" // For the shell text.
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	//go:embed prologue.sh
	prologue string
	//go:embed relay.sh
	relay string

	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	receiptName  = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,200}$`)
	// reopensOutput finds the scripts that need the slower way of relay.sh.
	reopensOutput = regexp.MustCompile(`/dev/std(out|err)|/dev/fd/|/proc/[^/ ]+/fd/`)
)

func (c Command) validate() error {
	if strings.ContainsRune(c.Script, 0) {
		return errors.New("the script holds a NUL byte")
	}
	for name, value := range c.Env {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%q cannot name an environment variable: use letters, digits and underscores", name)
		}
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("the environment variable %s holds a NUL byte; send it on standard input", name)
		}
	}
	if c.OutputLimit < 0 {
		return fmt.Errorf("the output limit %d is negative", c.OutputLimit)
	}
	if c.Receipt != "" {
		return validateReceipt(c.Receipt)
	}
	return nil
}

func validateReceipt(name string) error {
	if !receiptName.MatchString(name) {
		return fmt.Errorf("%q cannot name a receipt: use up to 200 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// file is what the host runs. All that it adds is on the script's first line, so that the line
// numbers in the shell's messages are right.
func (c Command) file() string {
	var file strings.Builder
	file.WriteString(strings.TrimSpace(prologue) + " ")
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		fmt.Fprintf(&file, "export %s=%s; ", name, Quote(c.Env[name]))
	}
	if reopensOutput.MatchString(file.String() + c.Script) {
		return file.String() + "orchd_script=" + Quote(c.Script) + "\n" + relay
	}
	return file.String() + c.Script + "\n"
}

// encode returns the arguments of orchd_decode. Only plain ASCII passes every shell in every locale.
func encode(data string) []string {
	if strings.ContainsFunc(data, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' }) {
		return []string{"base64", base64.StdEncoding.EncodeToString([]byte(data))}
	}
	return []string{"text", data}
}
