package discover

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/modules/ssh"
)

type specFile struct {
	Content string       `yaml:"content"`
	Mode    *fs.FileMode `yaml:"mode"`
	Owner   string       `yaml:"owner"`
	Absent  bool         `yaml:"absent"`
}

func specFiles(spec *document.Node) (files map[string]specFile) {
	_ = document.Decode(spec.Get(inventory.SpecFiles), &files) // checkPart reports the faults
	return files
}

// filesScript prints "SUM-OF-PATH SUM MODE USER GROUP UID GID" for each file that is there. It covers every group's,
// since a host's own may depend on its answer.
func (w Wanted) filesScript() string {
	paths := map[string]specFile{}
	for _, goal := range w {
		maps.Copy(paths, goal.files)
	}
	script := `look() { [ ! -e "$1" ] || { sum=$(sha256sum <"$1"); echo "$2 ${sum%% *} $(stat -L -c '%a %U %G %u %g' "$1")"; }; }` + "\n"
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		script += "look " + ssh.Quote(path) + " " + sumOf(path) + "\n"
	}
	return script
}

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// editedFiles passes over a host whose spec has changed: that is a reason of its own, and nobody's edit.
func (f *finding) editedFiles() (edited []string) {
	if reason, unknown := specChanged(f); reason != "" || unknown != "" {
		return nil
	}
	seen := map[string][]string{}
	for line := range strings.Lines(f.printed[filesPart]) {
		if words := strings.Fields(line); len(words) > 0 {
			seen[words[0]] = words[1:]
		}
	}
	for _, path := range slices.Sorted(maps.Keys(f.goal.files)) {
		if words, exists := seen[sumOf(path)]; !f.goal.files[path].matches(exists, words) {
			edited = append(edited, path)
		}
	}
	return edited
}

func (want specFile) matches(exists bool, words []string) bool {
	if want.Absent || len(words) != 6 {
		return want.Absent && !exists
	}
	sum, mode, user, group, uid, gid := words[0], words[1], words[2], words[3], words[4], words[5]
	wantUser, wantGroup, _ := strings.Cut(want.Owner, ":")
	return sum == sumOf(want.Content) && (want.Mode == nil || mode == fmt.Sprintf("%o", uint32(*want.Mode))) &&
		slices.Contains([]string{"", user, uid}, wantUser) && slices.Contains([]string{"", group, gid}, wantGroup)
}
