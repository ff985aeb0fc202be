package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"orchd/modules/ssh"
)

// A File is a regular file as it should be. If Path is a symbolic link, it is the file behind it.
type File struct {
	// Path is absolute.
	Path    string
	Content string
	// Mode is octal, without leading zeros. Empty keeps the present mode, or means 644 for a new file.
	Mode string
	// Owner is USER or USER:GROUP, by name or number. What is left out stays as it is.
	Owner string
}

// Differences names what is not yet as it should be: "missing", or any of "content", "mode" and "owner".
func (f File) Differences(ctx context.Context, r Runner) ([]string, error) {
	found, err := ask(ctx, r, fileStatScript, map[string]string{"ORCHD_PATH": f.Path})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", f.Path, err)
	}
	if found.one("sum") == "" {
		return []string{"missing"}, nil
	}
	var mode, user, group, uid, gid string
	if _, err := fmt.Sscan(found.one("stat"), &mode, &user, &group, &uid, &gid); err != nil {
		return nil, fmt.Errorf("read %s: stat printed %q: %w", f.Path, found.one("stat"), err)
	}
	var differences []string
	if found.one("sum") != f.sum() {
		differences = append(differences, "content")
	}
	if f.Mode != "" && f.Mode != mode {
		differences = append(differences, "mode")
	}
	wantUser, wantGroup, _ := strings.Cut(f.Owner, ":")
	if !sameAccount(wantUser, user, uid) || !sameAccount(wantGroup, group, gid) {
		differences = append(differences, "owner")
	}
	return differences, nil
}

func sameAccount(wanted, name, id string) bool { return wanted == "" || wanted == name || wanted == id }

// Write replaces the file in one step, and creates the folders above it.
func (f File) Write(ctx context.Context, r Runner) error {
	env := map[string]string{"ORCHD_PATH": f.Path, "ORCHD_SUM": f.sum(), "ORCHD_MODE": f.Mode, "ORCHD_OWNER": f.Owner}
	if _, err := Execute(ctx, r, ssh.Command{Script: fileWriteScript, Env: env, Stdin: f.Content}); err != nil {
		return fmt.Errorf("write %s: %w", f.Path, err)
	}
	return nil
}

func (f File) sum() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(f.Content))) }

// Exists reports whether anything is at the path, be it a broken link.
func Exists(ctx context.Context, r Runner, path string) (bool, error) {
	const script = `if [ -e "$ORCHD_PATH" ] || [ -L "$ORCHD_PATH" ]; then echo exists=yes; fi`
	found, err := ask(ctx, r, script, map[string]string{"ORCHD_PATH": path})
	if err != nil {
		return false, fmt.Errorf("look for %s: %w", path, err)
	}
	return found.one("exists") != "", nil
}

// Remove removes the file or link at an absolute path, and a folder with all in it only if recursive.
func Remove(ctx context.Context, r Runner, path string, recursive bool) error {
	script := `rm -f "$ORCHD_PATH"`
	if recursive {
		script = `rm -rf "$ORCHD_PATH"`
	}
	if _, err := ask(ctx, r, script, map[string]string{"ORCHD_PATH": path}); err != nil {
		return fmt.Errorf("remove %s: %w", path, err)
	}
	return nil
}
