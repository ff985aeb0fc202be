package view

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"orchd/engine/pillar"
	"orchd/engine/state"
)

// An OutlineFile is how one file would change, with the hosts on which it changes just so.
type OutlineFile struct {
	Path  string   `json:"path"`
	Hosts []string `json:"hosts"`
	// Action is create, change or remove.
	Action string `json:"action"`
	// Note tells of the mode, the owner, and a content that is not shown.
	Note string `json:"note,omitempty"`
	// Diff holds the hunks of a unified diff.
	Diff string `json:"diff,omitempty"`
}

// NewOutlineFile describes a change without its secrets.
func NewOutlineFile(change state.FileChange, mask func(string) string) OutlineFile {
	file, before, after := OutlineFile{Path: mask(change.Path), Action: "change"}, change.Old, change.New
	switch {
	case after == nil:
		file.Action = "remove"
		return file
	case before == nil:
		file.Action, before = "create", &state.FileVersion{Content: new("")}
	}
	var notes []string
	for _, field := range [][3]string{{"mode", before.Mode, after.Mode}, {"owner", before.Owner, after.Owner}} {
		if field[2] != "" {
			notes = append(notes, field[0]+" "+strings.TrimPrefix(field[1]+" to "+field[2], " to "))
		}
	}
	switch {
	case before.Content == nil || after.Content == nil:
		notes = append(notes, "too large to compare")
	case *before.Content == *after.Content:
	case !isText(*before.Content) || !isText(*after.Content):
		notes = append(notes, "the content is not text, and differs")
	default:
		file.Diff = maskedDiff(*before.Content, *after.Content, isPrivate(before.Mode), mask)
	}
	file.Note = mask(strings.Join(notes, ", "))
	return file
}

func isText(content string) bool {
	return utf8.ValidString(content) && !strings.ContainsRune(content, 0)
}

// isPrivate reports whether an octal mode keeps others from reading.
func isPrivate(mode string) bool { return mode != "" && mode[len(mode)-1] < '4' }

var (
	// settingPattern finds the name of a setting, with what follows it up to its value.
	settingPattern = regexp.MustCompile(`^\s*(?:export |- )?"?[\w.-]+"?(?:\s*[=:]\s*|\s+)`)
	secretPattern  = regexp.MustCompile(`(?i)pass(word|wd|phrase)|secret|token|credential|(api|access|private)[ _-]?key|key-data|://[^/\s]+:[^/\s]+@`)
)

// maskedDiff hides the known secrets. The old file may hold a former one that nobody knows any more: where it is
// private, or either version looks as if it held a secret, an old line is shown only if it plainly holds none.
func maskedDiff(before, after string, private bool, mask func(string) string) string {
	wary := private || mask(after) != after || mask(before) != before || secretPattern.MatchString(before)
	// harmless says of each setting of the new file whether its value is public.
	harmless := map[string]bool{}
	for line := range strings.Lines(after) {
		name := settingPattern.FindString(line)
		sofar, seen := harmless[name]
		harmless[name] = (sofar || !seen) && name != "" && mask(line) == line && !secretPattern.MatchString(line)
	}
	var diff strings.Builder
	for _, line := range slices.Collect(strings.Lines(udiff.Unified("old", "new", before, after)))[2:] {
		sign, text := line[:1], strings.TrimSuffix(line[1:], "\n")
		name := settingPattern.FindString(text)
		switch public, known := harmless[name]; {
		case sign == "@" || sign == `\`:
		case sign != "-" || !wary || strings.TrimSpace(text) == "" || public && !secretPattern.MatchString(text):
			text = mask(text)
		case known:
			text = mask(name) + pillar.Hidden
		default:
			text = pillar.Hidden
		}
		diff.WriteString(sign + text + "\n")
	}
	return diff.String()
}

// AddFile lists a difference once, however many hosts have it.
func (o *Outline) AddFile(host string, file OutlineFile) {
	key := [4]string{file.Path, file.Action, file.Note, file.Diff}
	i, known := o.fileIndex[key]
	if !known {
		if o.fileIndex == nil {
			o.fileIndex = map[[4]string]int{}
		}
		i, o.fileIndex[key], o.Files = len(o.Files), len(o.Files), append(o.Files, file)
	}
	if hosts := o.Files[i].Hosts; len(hosts) == 0 || hosts[len(hosts)-1] != host {
		o.Files[i].Hosts = append(o.Files[i].Hosts, host)
	}
}

func writeFiles(w io.Writer, files []OutlineFile) {
	if len(files) > 0 {
		fmt.Fprintln(w, "\nFiles")
	}
	for _, file := range slices.SortedStableFunc(slices.Values(files), func(a, b OutlineFile) int { return cmp.Compare(a.Path, b.Path) }) {
		fmt.Fprintln(w, indent(withNote(file.Action+" "+file.Path+" on "+some(file.Hosts), file.Note), "  "))
		if file.Diff != "" {
			fmt.Fprintln(w, indent(file.Diff, "    "))
		}
	}
}
