package coreutils

import (
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

const (
	userDatabase  = "/etc/passwd"
	groupDatabase = "/etc/group"
)

var (
	specialBits  = map[uint64]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky}
	symbolicMode = regexp.MustCompile(`^([ugoa]*)([-+=])([rwx]*)$`)
	letterBits   = map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
)

// account finds a user or a group by name or number. A number needs no entry.
func account(p *shell.Process, database, key string) (name string, number int, err error) {
	text, _ := p.FS().ReadFile(database) // Without it, only numbers are known.
	for _, line := range splitLines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && (fields[0] == key || fields[2] == key) {
			number, err = strconv.Atoi(fields[2])
			return fields[0], number, err
		}
	}
	if number, err = strconv.Atoi(key); err != nil {
		return "", 0, fmt.Errorf("invalid user or group: '%s'", key)
	}
	return "UNKNOWN", number, nil
}

func accountName(p *shell.Process, database string, number int) string {
	name, _, _ := account(p, database, strconv.Itoa(number))
	return name
}

func id(p *shell.Process, flags shell.Flags, args []string) error {
	name, uid, err := account(p, userDatabase, append(args, strconv.Itoa(p.UID))[0])
	switch {
	case err != nil:
		return err
	case flags.Has("n"):
		p.Printf("%s\n", name)
	case len(flags) > 0:
		p.Printf("%d\n", uid)
	default:
		p.Printf("uid=%d(%s) gid=%[1]d(%s) groups=%[1]d(%s)\n", uid, name)
	}
	return nil
}

func chown(p *shell.Process, _ shell.Flags, args []string) error {
	if len(args) == 0 {
		return errOperand
	}
	user, group, _ := strings.Cut(args[0], ":")
	return each(args[1:], func(name string) error {
		info, err := p.FS().Stat(p.Abs(name))
		if err == nil && user != "" {
			_, info.UID, err = account(p, userDatabase, user)
		}
		if err == nil && group != "" {
			_, info.GID, err = account(p, groupDatabase, group)
		}
		if err != nil {
			return err
		}
		return p.FS().Chown(p.Abs(name), info.UID, info.GID)
	})
}

func chmod(p *shell.Process, _ shell.Flags, args []string) error {
	if len(args) == 0 {
		return errOperand
	}
	return each(args[1:], func(name string) error {
		info, _ := p.FS().Stat(p.Abs(name)) // Chmod fails in the same way.
		mode, err := parseMode(args[0], info.Mode())
		if err != nil {
			return err
		}
		return p.FS().Chmod(p.Abs(name), mode)
	})
}

// parseMode reads an octal mode, or applies a symbolic one to mode.
func parseMode(text string, mode fs.FileMode) (fs.FileMode, error) {
	if octal, err := strconv.ParseUint(text, 8, 12); err == nil {
		mode = fs.FileMode(octal).Perm()
		for bit, special := range specialBits {
			if octal&bit != 0 {
				mode |= special
			}
		}
		return mode, nil
	}
	for clause := range strings.SplitSeq(text, ",") {
		match := symbolicMode.FindStringSubmatch(clause)
		if match == nil {
			return 0, fmt.Errorf("invalid mode: '%s'", text)
		}
		who, what := bitsOf(match[1]), bitsOf(match[3])
		if who == 0 {
			who = 0o777
		}
		switch match[2] {
		case "+":
			mode |= who & what
		case "-":
			mode &^= who & what
		default:
			mode = mode&^who | who&what
		}
	}
	return mode, nil
}

func bitsOf(letters string) (bits fs.FileMode) {
	for _, letter := range letters {
		bits |= letterBits[letter]
	}
	return bits
}

func stat(p *shell.Process, flags shell.Flags, names []string) error {
	describe := p.FS().Lstat
	if flags.Has("L") {
		describe = p.FS().Stat
	}
	if !flags.Has("c") {
		flags["c"] = "%n %s %a %U %G"
	}
	return each(names, func(name string) error {
		info, err := describe(p.Abs(name))
		if err != nil {
			return err
		}
		octal := uint64(info.Mode().Perm())
		for bit, special := range specialBits {
			if info.Mode()&special != 0 {
				octal |= bit
			}
		}
		p.Printf("%s\n", strings.NewReplacer(
			"%n", name, "%s", fmt.Sprint(info.Size()), "%a", strconv.FormatUint(octal, 8), "%Y", fmt.Sprint(info.ModTime().Unix()),
			"%u", strconv.Itoa(info.UID), "%U", accountName(p, userDatabase, info.UID),
			"%g", strconv.Itoa(info.GID), "%G", accountName(p, groupDatabase, info.GID),
		).Replace(flags["c"]))
		return nil
	})
}
