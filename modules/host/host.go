// Package host looks at a Linux machine and changes it, through plain POSIX shell.
// The scripts are in sh/. Values reach them through the environment, never as part of their text.
package host

import (
	"context"
	"fmt"
	"strings"

	"orchd/modules/ssh"
)

// A Runner runs a script on one host.
type Runner interface {
	Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error)
}

// An ExitError is a script's failure.
type ExitError struct{ ssh.Result }

// Error gives the status and the script's last words.
func (e *ExitError) Error() string {
	words := e.Stderr
	if strings.TrimSpace(words) == "" {
		words = e.Stdout
	}
	if words = lastLines(strings.Split(strings.ReplaceAll(words, "\r", "\n"), "\n")); words == "" {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return fmt.Sprintf("exit status %d: %s", e.Status, words)
}

// Output joins what a script printed on its two streams.
func Output(result ssh.Result) string {
	if result.Stdout == "" || result.Stderr == "" || strings.HasSuffix(result.Stdout, "\n") {
		return result.Stdout + result.Stderr
	}
	return result.Stdout + "\n" + result.Stderr
}

// Execute runs cmd and returns its output, with an *ExitError if its status is not 0.
func Execute(ctx context.Context, r Runner, cmd ssh.Command) (string, error) {
	result, err := r.Run(ctx, cmd)
	if err == nil && result.Status != 0 {
		err = &ExitError{result}
	}
	return Output(result), err
}

// lastLines joins the last few lines that say something. Lines stay whole, so that secrets in them can be masked.
func lastLines(lines []string) string {
	const most = 3
	var kept []string
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept[max(0, len(kept)-most):], "; ")
}

// An answer holds the KEY=VALUE lines that a script printed.
type answer map[string][]string

func (a answer) one(key string) string {
	if len(a[key]) == 0 {
		return ""
	}
	return a[key][0]
}

// ask runs a script that must succeed, and parses what it prints.
func ask(ctx context.Context, r Runner, script string, env map[string]string) (answer, error) {
	result, err := r.Run(ctx, ssh.Command{Script: script, Env: env})
	if err != nil {
		return nil, err
	}
	if result.Status != 0 {
		return nil, &ExitError{result}
	}
	return parseAnswer(result.Stdout), nil
}

func parseAnswer(text string) answer {
	parsed := answer{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ok {
			parsed[key] = append(parsed[key], value)
		}
	}
	return parsed
}
