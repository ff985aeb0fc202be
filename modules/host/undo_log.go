package host

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A run's log on a host is a stored format. Its lines end in " .", and the first line about a thing says how that was.
//
//	begin VERSION CHANGE                 CHANGE is JSON in base64
//	watch UNIT                           UNIT is NAME,KEY=VALUE,... in systemd's words
//	file BOOT SLOT PATH STATE MEANT      before a file changes; PATH is in base64, MEANT a sum or "absent"
//	left SLOT STATE                      after it
//	packages BOOT SLOT VERB              saved/SLOT.before and .after list all packages
//	unit UNIT VERB...                    before systemctl runs
//	undoing RESTORATION                  a rollback begins; JSON in base64
//	undone SLOT                          that file is back
//	restored BOOT RESTORATION            all is back, but for a reboot
//	closed                               the host works again; a resumed run may begin anew below
const undoFormat = "1"

// A Change says what a run set out to do to a host. The JSON names are a stored format.
type Change struct {
	Group string `json:"group,omitempty"`
	// Parts has a digest of each file, package, unit and script, sorted. They are as secret as the spec.
	Parts []string `json:"parts,omitempty"`
	// Lasting says what of it cannot be undone.
	Lasting []string `json:"lasting,omitempty"`
}

// A Restoration is a Change that was taken back. The JSON names are a stored format.
type Restoration struct {
	Change
	// Upgrades maps each package that an upgrade of all packages moved to its new version.
	Upgrades map[string]string `json:"upgrades,omitempty"`
	// Left names the files and packages that were not put back.
	Left   []string `json:"left,omitempty"`
	Reboot bool     `json:"reboot,omitempty"`
}

// undoLog is what the log says since it was last closed.
type undoLog struct {
	change  Change
	files   []*keptFile
	lists   []keptList
	units   []*keptUnit
	undoing bool
	// restoredIn is the boot in which all was put back.
	restoredIn  string
	restoration Restoration
}

type keptFile struct {
	boot, slot, path string
	// was, left and now are as undo_state prints them. left is empty if the change was cut short.
	was, meant, left, now string
	afterPackages, undone bool
}

type keptList struct{ boot, slot, verb string }

type keptUnit struct {
	name     string
	was, now unitState
	verbs    []string
	watched  bool
}

type unitState struct {
	Unit
	invocation string
}

func parseUnit(word string) (name string, state unitState) {
	name, rest, _ := strings.Cut(word, ",")
	values := map[string]string{}
	for pair := range strings.SplitSeq(rest, ",") {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return strings.TrimSuffix(name, ".service"), unitState{Unit{values["LoadState"], values["ActiveState"], values["UnitFileState"]}, values["InvocationID"]}
}

func (u *Undo) parseLog(text string) error {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) < 2 || words[len(words)-1] != "." {
			continue // torn, so what it announced never happened
		}
		if err := u.parseLine(words[0], words[1:len(words)-1]); err != nil {
			return err
		}
	}
	return nil
}

func (u *Undo) parseLine(entry string, args []string) error {
	if entry == "begin" && len(args) > 0 && args[0] != undoFormat {
		return fmt.Errorf("it has format %s, which needs a newer orchd", args[0])
	}
	least, known := map[string]int{"begin": 2, "watch": 1, "file": 5, "left": 2, "packages": 3, "unit": 2, "undoing": 1, "undone": 1, "restored": 2, "closed": 0}[entry]
	if !known || len(args) < least {
		return fmt.Errorf("it is damaged at a line that begins with %q", entry)
	}
	switch entry {
	case "begin":
		return decodeWord(args[1], &u.change)
	case "watch":
		u.unit(args[0]).watched = true
	case "unit":
		unit := u.unit(args[0])
		unit.verbs, u.restoredIn = append(unit.verbs, args[1:]...), ""
	case "file":
		return u.parseFile(args)
	case "left", "undone":
		if file := u.file(args[0]); file != nil && entry == "left" {
			file.left = args[1]
		} else if file != nil {
			file.undone = true
		}
	case "packages":
		u.lists, u.restoredIn = append(u.lists, keptList{args[0], args[1], args[2]}), ""
	case "undoing", "restored":
		if u.undoing, u.restoration = true, (Restoration{}); entry == "restored" {
			u.restoredIn = args[0]
		}
		err := decodeWord(args[len(args)-1], &u.restoration)
		u.Restorations = append(u.Restorations, u.restoration)
		return err
	case "closed":
		u.undoLog = undoLog{}
	}
	return nil
}

func (l *undoLog) parseFile(args []string) error {
	file := l.file(args[1])
	if file == nil {
		path, err := base64.StdEncoding.DecodeString(args[2])
		if err != nil {
			return errors.New("it has a damaged path")
		}
		file = &keptFile{boot: args[0], slot: args[1], path: string(path), was: args[3], afterPackages: len(l.lists) > 0}
		l.files = append(l.files, file)
	}
	file.meant, file.left, file.undone, l.restoredIn = args[4], "", false, ""
	return nil
}

func (l *undoLog) file(slot string) *keptFile {
	if i := slices.IndexFunc(l.files, func(f *keptFile) bool { return f.slot == slot }); i >= 0 {
		return l.files[i]
	}
	return nil
}

// unit returns the entry of a unit, and makes it if the word is the first about it.
func (l *undoLog) unit(word string) *keptUnit {
	name, state := parseUnit(word)
	if i := slices.IndexFunc(l.units, func(u *keptUnit) bool { return u.name == name }); i >= 0 {
		return l.units[i]
	}
	l.units = append(l.units, &keptUnit{name: name, was: state})
	return l.units[len(l.units)-1]
}

func encodeWord[T Change | Restoration](value T) string {
	text, _ := json.Marshal(value) // strings always encode
	return base64.StdEncoding.EncodeToString(text)
}

func decodeWord[T Change | Restoration](word string, into *T) error {
	text, err := base64.StdEncoding.DecodeString(word)
	if err != nil || json.Unmarshal(text, into) != nil {
		return errors.New("it has a damaged description of the change")
	}
	return nil
}
