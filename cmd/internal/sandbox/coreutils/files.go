package coreutils

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"orchd/cmd/internal/sandbox/shell"
)

func rm(p *shell.Process, flags shell.Flags, names []string) error {
	if len(names) == 0 && flags.Has("f") {
		return nil
	}
	return each(names, func(name string) error {
		info, err := p.FS().Lstat(p.Abs(name))
		switch {
		case errors.Is(err, fs.ErrNotExist) && flags.Has("f"):
			return nil
		case info.IsDir() && !flags.Has("r") && !flags.Has("d"):
			return syscall.EISDIR
		}
		return p.FS().Remove(p.Abs(name), flags.Has("r"))
	})
}

func rmdir(p *shell.Process, _ shell.Flags, names []string) error {
	return each(names, func(name string) error {
		if info, err := p.FS().Lstat(p.Abs(name)); err == nil && !info.IsDir() {
			return syscall.ENOTDIR
		}
		return p.FS().Remove(p.Abs(name), false)
	})
}

func mkdir(p *shell.Process, flags shell.Flags, names []string) (err error) {
	mode := p.Masked(0o777)
	if flags.Has("m") {
		if mode, err = parseMode(flags["m"], 0o777); err != nil {
			return err
		}
	}
	return each(names, func(name string) error {
		dir := p.Abs(name)
		if !flags.Has("p") {
			return p.FS().Mknod(dir, fs.ModeDir|mode)
		}
		if err := p.FS().MkdirAll(path.Dir(path.Clean(dir)), p.Masked(0o777)); err != nil {
			return err
		}
		return p.FS().MkdirAll(dir, mode)
	})
}

func touch(p *shell.Process, _ shell.Flags, names []string) error {
	return each(names, func(name string) error {
		file, err := p.FS().Open(p.Abs(name), os.O_WRONLY|os.O_CREATE, p.Masked(0o666))
		if err == nil {
			_, err = file.Write(nil)
		}
		return err
	})
}

func mktemp(p *shell.Process, flags shell.Flags, args []string) error {
	template := "/tmp/tmp.XXXXXXXXXX"
	if len(args) > 0 {
		template = args[0]
	}
	stem := strings.TrimRight(template, "X")
	length := len(template) - len(stem)
	if length < 3 {
		return errors.New("too few X's in template")
	}
	name, mode := stem+strings.Repeat(rand.Text(), length)[:length], fs.FileMode(0o600)
	if flags.Has("d") {
		mode = fs.ModeDir | 0o700
	}
	if err := p.FS().Mknod(p.Abs(name), mode); err != nil {
		return err
	}
	p.Printf("%s\n", name)
	return nil
}

// eachPair calls do for every source, with its destination: the last operand, or a name in that folder.
func eachPair(p *shell.Process, flags shell.Flags, args []string, do func(source, to string) error) error {
	if len(args) < 2 {
		return errOperand
	}
	last := p.Abs(args[len(args)-1])
	info, _ := p.FS().Stat(last)
	return each(args[:len(args)-1], func(source string) error {
		switch {
		case info.IsDir() && !flags.Has("T") && !flags.Has("n"):
			return do(source, path.Join(last, path.Base(source)))
		case len(args) > 2:
			return syscall.ENOTDIR
		}
		return do(source, last)
	})
}

func mv(p *shell.Process, flags shell.Flags, args []string) error {
	return eachPair(p, flags, args, func(source, to string) error { return p.FS().Rename(p.Abs(source), to) })
}

func ln(p *shell.Process, flags shell.Flags, args []string) error {
	if !flags.Has("s") {
		return errors.New("hard links are not simulated")
	}
	return eachPair(p, flags, args, func(target, link string) error {
		if flags.Has("f") {
			_ = p.FS().Remove(link, false) // What is left makes Symlink fail.
		}
		return p.FS().Symlink(target, link)
	})
}

func cp(p *shell.Process, flags shell.Flags, args []string) error {
	return eachPair(p, flags, args, func(source, to string) error {
		return copyTree(p, p.Abs(source), to, flags.Has("r") || flags.Has("a"))
	})
}

func copyTree(p *shell.Process, from, to string, recursive bool) error {
	info, err := p.FS().Stat(from)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		content, err := p.FS().ReadFile(from)
		if err != nil {
			return err
		}
		return p.FS().WriteFile(to, content, info.Mode().Perm())
	case !recursive:
		return syscall.EISDIR
	case strings.HasPrefix(to+"/", strings.TrimSuffix(info.Path, "/")+"/"):
		return errors.New("cannot copy a directory into itself")
	}
	entries, err := p.FS().ReadDir(from)
	err = errors.Join(err, p.FS().MkdirAll(to, info.Mode().Perm()))
	for _, entry := range entries {
		if entry.Target != "" {
			err = errors.Join(err, p.FS().Symlink(entry.Target, path.Join(to, entry.Name())))
		} else {
			err = errors.Join(err, copyTree(p, entry.Path, path.Join(to, entry.Name()), true))
		}
	}
	return err
}

func ls(p *shell.Process, flags shell.Flags, names []string) error {
	if len(names) == 0 {
		names = []string{"."}
	}
	err := each(names, func(name string) error {
		info, err := p.FS().Stat(p.Abs(name))
		if err == nil && (!info.IsDir() || flags.Has("d")) {
			p.Printf("%s\n", name)
			return nil
		}
		entries, err := p.FS().ReadDir(p.Abs(name))
		for _, entry := range entries {
			if flags.Has("a") || entry.Name()[0] != '.' {
				p.Printf("%s\n", entry.Name())
			}
		}
		return err
	})
	if err != nil {
		return shell.Failf(2, "%v", err)
	}
	return nil
}

func readlink(p *shell.Process, flags shell.Flags, names []string) error {
	for _, name := range names {
		info, _ := p.FS().Lstat(p.Abs(name))
		answer := info.Target
		if flags.Has("f") {
			answer = p.FS().Resolve(p.Abs(name))
		}
		if answer == "" {
			return shell.Status(1)
		}
		p.Printf("%s\n", answer)
	}
	return nil
}
