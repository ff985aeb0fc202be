package host

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"orchd/modules/ssh"
)

// warningKey is what the shell function `warn` prints.
const warningKey = "orchd-warning"

// Warnings picks from the output of an install or an upgrade what the operator should hear of.
func Warnings(output string) []string { return parseAnswer(output)[warningKey] }

func rehearse(ctx context.Context, r Runner, script string, env map[string]string) (answer, error) {
	result, err := roomy(r).Run(ctx, ssh.Command{Script: script, Env: env})
	if err == nil && result.Status != 0 {
		err = solverError(result)
	}
	return parseAnswer(result.Stdout), err
}

// complaint matches the lines in which apt, dnf, zypper and orchd's scripts give a cause.
var complaint = regexp.MustCompile(`^(E: |Error: .|error: |Problem|- |orchd |No match|No provider|Aborting|Repository .* is invalid)|(Depends|Conflicts|Breaks): |not found`)

// solverError keeps the lines that say why, since a solver's last lines are mostly general advice.
func solverError(result ssh.Result) error {
	const most = 6
	var causes []string
	for line := range strings.Lines(result.Stderr) {
		if line = strings.TrimSpace(line); complaint.MatchString(line) && !slices.Contains(causes, line) {
			causes = append(causes, line)
		}
	}
	if len(causes) == 0 {
		return &ExitError{result}
	}
	return errors.New(strings.Join(causes[:min(most, len(causes))], "; "))
}
