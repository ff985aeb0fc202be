package memfs

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Info describes a file. It is an fs.FileInfo.
type Info struct {
	// Path is where the file really is, with links resolved.
	Path     string
	UID, GID int
	// Target is where a symbolic link points.
	Target string

	mode     fs.FileMode
	size     int
	modified time.Time
}

// Name is the last element of the path.
func (i Info) Name() string { return path.Base(i.Path) }

// Size is the length in bytes.
func (i Info) Size() int64 { return int64(i.size) }

// Mode is the type and the permissions.
func (i Info) Mode() fs.FileMode { return i.mode }

// ModTime is the time of the last write.
func (i Info) ModTime() time.Time { return i.modified }

// IsDir reports whether this is a folder.
func (i Info) IsDir() bool { return i.mode.IsDir() }

// Sys returns nil.
func (i Info) Sys() any { return nil }

func (n *node) info(name string) Info {
	info := Info{Path: name, UID: n.uid, GID: n.gid, mode: n.mode, size: len(n.data), modified: n.modified}
	if n.mode&fs.ModeSymlink != 0 {
		info.Target = string(n.data)
	}
	return info
}

// Stat describes a file, following links.
func (f FS) Stat(name string) (Info, error) { return f.stat(name, true) }

// Lstat describes a file, or the link itself.
func (f FS) Lstat(name string) (Info, error) { return f.stat(name, false) }

func (f FS) stat(name string, follow bool) (info Info, err error) {
	err = f.with(name, follow, func(at place) error {
		info = at.node.info(at.path)
		return nil
	})
	return info, err
}

// Allows reports whether the file exists and the user may access it so.
func (f FS) Allows(name string, want Permission) bool {
	allowed := false
	err := f.with(name, true, func(at place) error {
		allowed = f.may(at.node, want)
		return nil
	})
	return err == nil && allowed
}

// ReadDir lists a folder by name.
func (f FS) ReadDir(name string) (entries []Info, err error) {
	err = f.with(name, true, func(at place) error {
		if !at.node.mode.IsDir() {
			return syscall.ENOTDIR
		}
		if !f.may(at.node, Read) {
			return syscall.EACCES
		}
		for _, child := range slices.Sorted(maps.Keys(at.node.children)) {
			entries = append(entries, at.node.children[child].info(path.Join(at.path, child)))
		}
		return nil
	})
	return entries, err
}

func (f FS) add(name string, n *node) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, err := f.locate(name, false)
	if err != nil {
		return err
	}
	if at.node != nil {
		return syscall.EEXIST
	}
	return f.link(at, n)
}

// Mknod makes an empty entry of the type in mode, such as a folder.
func (f FS) Mknod(name string, mode fs.FileMode) error { return f.add(name, f.newNode(mode)) }

// MkdirAll makes a folder and the parents that it lacks.
func (f FS) MkdirAll(name string, perm fs.FileMode) error {
	if info, err := f.Stat(name); err == nil && info.IsDir() {
		return nil
	}
	if parent := path.Dir(name); path.IsAbs(parent) {
		if err := f.MkdirAll(parent, perm); err != nil {
			return err
		}
	}
	err := f.Mknod(name, fs.ModeDir|perm)
	if errors.Is(err, fs.ErrExist) {
		if info, _ := f.Stat(name); info.IsDir() {
			return nil
		}
	}
	return err
}

// Symlink makes name a link to target.
func (f FS) Symlink(target, name string) error {
	n := f.newNode(fs.ModeSymlink | 0o777)
	n.data = []byte(target)
	return f.add(name, n)
}

// Remove removes a file or a folder; one that has entries only if recursive.
func (f FS) Remove(name string, recursive bool) error {
	return f.with(name, false, func(at place) error {
		if len(at.node.children) > 0 && !recursive {
			return syscall.ENOTEMPTY
		}
		return f.link(at, nil)
	})
}

// Rename moves an entry, replacing a file or an empty folder.
func (f FS) Rename(oldName, newName string) error {
	return f.with(oldName, false, func(from place) error {
		to, err := f.locate(newName, false)
		switch {
		case err != nil:
			return err
		case to.node == from.node:
			return nil
		case from.dir == nil || strings.HasPrefix(to.path, from.path+"/"):
			return syscall.EINVAL
		case to.node != nil && len(to.node.children) > 0:
			return syscall.ENOTEMPTY
		case !f.may(from.dir, Write):
			return syscall.EACCES
		}
		if err := f.link(to, from.node); err != nil {
			return err
		}
		return f.link(from, nil)
	})
}

// Chmod sets the permissions, and the setuid, setgid and sticky bits.
func (f FS) Chmod(name string, mode fs.FileMode) error {
	return f.with(name, true, func(at place) error {
		if f.uid != 0 && f.uid != at.node.uid {
			return syscall.EPERM
		}
		at.node.mode = at.node.mode.Type() | mode&^fs.ModeType
		return nil
	})
}

// Chown sets the owner and the group. Only root may change them.
func (f FS) Chown(name string, uid, gid int) error {
	return f.with(name, true, func(at place) error {
		if f.uid != 0 && (uid != at.node.uid || gid != at.node.gid) {
			return syscall.EPERM
		}
		at.node.uid, at.node.gid = uid, gid
		return nil
	})
}

// Resolve returns where a path leads once links are followed, or "" if its folder does not exist.
func (f FS) Resolve(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, err := f.locate(name, true)
	if err != nil {
		return ""
	}
	return at.path
}
