package memfs

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// maxFileSize keeps a script that prints without end from taking all memory.
const maxFileSize = 256 << 20

// A File is an open file. It needs no closing. Writes always append.
type File struct {
	tree   *tree
	node   *node
	offset int
}

// Open opens a file with the flags of os.OpenFile. Every device acts as /dev/null.
func (f FS) Open(name string, flag int, perm fs.FileMode) (*File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, err := f.locate(name, true)
	want := Read
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		want = Write
	}
	switch {
	case err != nil:
		return nil, err
	case at.node == nil && flag&os.O_CREATE == 0:
		return nil, syscall.ENOENT
	case at.node == nil:
		created := f.newNode(perm)
		return &File{tree: f.tree, node: created}, f.link(at, created)
	case flag&os.O_EXCL != 0 && at.node.mode&fs.ModeDevice == 0:
		return nil, syscall.EEXIST
	case at.node.mode.IsDir():
		return nil, syscall.EISDIR
	case !f.may(at.node, want):
		return nil, syscall.EACCES
	}
	if flag&os.O_TRUNC != 0 {
		at.node.data, at.node.modified = nil, time.Now()
	}
	return &File{tree: f.tree, node: at.node}, nil
}

func (f *File) Read(buf []byte) (int, error) {
	f.tree.mu.Lock()
	defer f.tree.mu.Unlock()
	if f.offset >= len(f.node.data) {
		return 0, io.EOF
	}
	n := copy(buf, f.node.data[f.offset:])
	f.offset += n
	return n, nil
}

func (f *File) Write(data []byte) (int, error) {
	f.tree.mu.Lock()
	defer f.tree.mu.Unlock()
	if len(f.node.data)+len(data) > maxFileSize {
		return 0, syscall.ENOSPC
	}
	if f.node.mode&fs.ModeDevice == 0 {
		f.node.data, f.node.modified = append(f.node.data, data...), time.Now()
	}
	return len(data), nil
}

// ReadFile returns a file's content.
func (f FS) ReadFile(name string) (string, error) {
	file, err := f.Open(name, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return string(file.node.data), nil
}

// WriteFile replaces a file's content. A new file gets perm.
func (f FS) WriteFile(name, content string, perm fs.FileMode) error {
	file, err := f.Open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte(content))
	return err
}
