package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// A fenced block is a file if the line before it ends with the file's name and a colon.
	fencedBlock = regexp.MustCompile("(?ms)(?:`([\\w.-]+)`:\n\n)?^```(\\w*)\n(.*?)^```$")
	// varying matches what differs from run to run: IDs, times, durations and the sandbox's folder.
	varying = regexp.MustCompile(`\d{8}-\d{6}-\w{4}|\d{4}-\d\d-\d\d \d\d:\d\d|\d\d:\d\d:\d\d|\b(\d+m)?\d+(\.\d)?s\b|/\S*orchd-sandbox-\d+`)
)

// TestTheTutorial follows the page on a default sandbox: it saves each file and types each command.
func TestTheTutorial(t *testing.T) {
	a := newCluster(t)
	self, err := os.Executable()
	bin := t.TempDir()
	if err == nil {
		err = os.Symlink(self, filepath.Join(bin, "orchd"))
	}
	if err != nil {
		t.Fatal(err)
	}
	a.env = append(a.env, "PATH="+bin+":"+os.Getenv("PATH"))

	typed, status := 0, 0
	for _, block := range fencedBlock.FindAllStringSubmatch(readText(t, "../../docs/tutorial.md"), -1) {
		file, language, text := block[1], block[2], block[3]
		switch {
		case language == "console":
			for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(exchange, "\n")
				if command == "exit" {
					wantShown(t, command, shown, a.Report().Summary())
					continue
				}
				if status != 0 && command != "echo $?" {
					t.Fatalf("the command before %q exited with %d, which the page does not show", command, status)
				}
				var printed string
				printed, status = a.typeCommand(command, status)
				wantShown(t, command, shown, printed)
				typed++
			}
		case file != "":
			a.write(file, text)
		}
	}
	if typed == 0 || status != 0 {
		t.Errorf("%d commands were typed, and the last exited with %d", typed, status)
	}
}

// typeCommand runs a line of shell, in which $? is the given status.
func (a *admin) typeCommand(line string, status int) (string, int) {
	ctx, cancel := context.WithTimeout(a.t.Context(), giveUp)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", fmt.Sprintf("(exit %d); %s", status, line))
	shell.Dir, shell.Env = a.dir, a.env
	printed, _ := shell.CombinedOutput() // the status says it all
	return string(printed), shell.ProcessState.ExitCode()
}

// wantShown holds output against the page, where a line of three dots stands for any number of lines.
func wantShown(t *testing.T, command, shown, printed string) {
	t.Helper()
	var pattern strings.Builder
	for line := range strings.Lines(steady(shown)) {
		if line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line))
		}
	}
	if !regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(steady(printed)) {
		t.Errorf("$ %s\nthe page shows:\n%s\nbut it printed:\n%s", command, shown, printed)
	}
}

// steady drops what varies: also the widths of columns, and the lines that only a slow step prints.
func steady(output string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSpace(varying.ReplaceAllString(output, "*"))) {
		if !strings.Contains(line, " is waiting") {
			text.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
		}
	}
	return text.String()
}
