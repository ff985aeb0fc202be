// Package memfs is an in-memory file system with owners, modes and symbolic links.
// Paths are absolute, and errors are bare errno values.
package memfs

import (
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Permission is a kind of access, as in a mode's digit.
type Permission fs.FileMode

// The kinds of access.
const (
	Execute Permission = 1 << iota
	Write
	Read
)

const maxLinks = 16

// An FS is a file system as one user sees it. It is safe for concurrent use.
type FS struct {
	*tree
	uid int
}

type tree struct {
	mu   sync.Mutex
	root *node
}

type node struct {
	mode     fs.FileMode
	uid, gid int
	modified time.Time
	data     []byte // a file's content, or a link's target
	children map[string]*node
}

// New returns an empty file system, as root sees it.
func New() FS {
	f := FS{tree: &tree{}}
	f.root = f.newNode(fs.ModeDir | 0o755)
	return f
}

// As returns the same files as another user sees them. A user's only group has the user's number.
func (f FS) As(uid int) FS { return FS{f.tree, uid} }

func (f FS) newNode(mode fs.FileMode) *node {
	n := &node{mode: mode, uid: f.uid, gid: f.uid, modified: time.Now()}
	if mode.IsDir() {
		n.children = map[string]*node{}
	}
	return n
}

func (f FS) may(n *node, want Permission) bool {
	bits := n.mode.Perm()
	switch f.uid {
	case 0:
		return want != Execute || n.mode.IsDir() || bits&0o111 != 0
	case n.uid:
		bits >>= 6
	case n.gid:
		bits >>= 3
	}
	return Permission(bits)&want == want
}

// A place is where a path leads. Its node is nil if only the folder exists.
type place struct {
	dir, node *node
	path      string
}

func (p place) name() string { return path.Base(p.path) }

func (f FS) locate(name string, follow bool) (place, error) {
	for range maxLinks {
		at, redirect, err := f.walk(name, follow)
		if redirect == "" {
			return at, err
		}
		name = redirect
	}
	return place{}, syscall.ELOOP
}

// walk stops at the first link to follow, and returns the path to try instead.
func (f FS) walk(name string, follow bool) (at place, redirect string, err error) {
	if name == "" {
		return at, "", syscall.ENOENT
	}
	at = place{node: f.root, path: path.Clean(name)}
	parts := strings.FieldsFunc(at.path, func(r rune) bool { return r == '/' })
	for i, part := range parts {
		switch {
		case at.node == nil:
			return at, "", syscall.ENOENT
		case !at.node.mode.IsDir():
			return at, "", syscall.ENOTDIR
		case !f.may(at.node, Execute):
			return at, "", syscall.EACCES
		}
		at.dir, at.node = at.node, at.node.children[part]
		if at.node != nil && at.node.mode&fs.ModeSymlink != 0 && (follow || i < len(parts)-1) {
			target := string(at.node.data)
			if !path.IsAbs(target) {
				target = path.Join("/", path.Join(parts[:i]...), target)
			}
			return at, path.Join(target, path.Join(parts[i+1:]...)), nil
		}
	}
	return at, "", nil
}

// with calls do on an existing path, under the lock.
func (f FS) with(name string, follow bool, do func(place) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, err := f.locate(name, follow)
	if err != nil {
		return err
	}
	if at.node == nil {
		return syscall.ENOENT
	}
	return do(at)
}

// link puts n, or with nil nothing, at a place.
func (f FS) link(at place, n *node) error {
	if at.dir == nil {
		return syscall.EBUSY
	}
	if !f.may(at.dir, Write) {
		return syscall.EACCES
	}
	if n == nil {
		delete(at.dir.children, at.name())
	} else {
		at.dir.children[strings.Clone(at.name())] = n
	}
	return nil
}
