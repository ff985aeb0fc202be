package backupstate

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/etcddata"
)

// A Source names a backup or a bare snapshot, as a step's arguments do.
type Source struct {
	Path     string `yaml:"backup" doc:"The path of a backup, or of a bare snapshot of etcd."`
	Identity string `yaml:"identity" doc:"The file with the age key, for a backup that is encrypted."`
}

// A Backup is one that has been read to its end. A bare snapshot has neither hosts nor files.
type Backup struct {
	Source
	Taken time.Time
	Hosts []*state.Host
	// Files are by the names of the hosts.
	Files map[string]Files
	// Data is nil after OpenFiles.
	Data *etcddata.Contents
}

// Open checks all of a backup, and leaves its database at that path. prefix is the API servers' --etcd-prefix, where the backup does not say.
func (s Source) Open(database, prefix string) (*Backup, error) {
	snapshot, err := os.Create(database + ".snapshot")
	if err != nil {
		return nil, err
	}
	defer os.Remove(snapshot.Name())
	b, err := s.unpack(snapshot)
	if err := errors.Join(err, snapshot.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	for _, files := range b.Files {
		if flags, _ := kubeadm.PodFlags(files[layout.APIServerManifest].Content); len(flags) > 0 {
			prefix = flags["etcd-prefix"]
		}
	}
	if b.Data, err = etcddata.Load(snapshot.Name(), database, prefix); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	switch {
	case etcddata.Minor(b.Data.Version) > etcddata.NewestMinor:
		return nil, fmt.Errorf("%s is from etcd %s, which is newer than this orchd knows", s.Path, b.Data.Version)
	case b.Data.Blank():
		return nil, fmt.Errorf("%s holds no Kubernetes cluster under %s", s.Path, b.Data.InEtcd(""))
	}
	return b, nil
}

// OpenFiles is Open for a caller that has no use for the database.
func (s Source) OpenFiles() (*Backup, error) {
	b, err := s.unpack(io.Discard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	return b, nil
}

func (s Source) unpack(snapshot io.Writer) (*Backup, error) {
	file, err := os.Open(s.Path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	b := &Backup{Source: s, Taken: info.ModTime(), Files: map[string]Files{}}
	content := bufio.NewReader(file)
	if begins(content, "age-encryption.org/") {
		plain, err := s.decrypt(content)
		if err != nil {
			return nil, err
		}
		content = bufio.NewReader(plain)
	}
	if isGzip := begins(content, "\x1f\x8b"); !isGzip {
		_, err := io.Copy(snapshot, content)
		return b, err
	}
	modes, texts := map[string]fs.FileMode{}, map[string]*bytes.Buffer{}
	about, err := walk(content, func(entry *tar.Header) io.Writer {
		if entry.Name == snapshotName {
			return snapshot
		}
		modes[entry.Name], texts[entry.Name] = entry.FileInfo().Mode().Perm(), new(bytes.Buffer)
		return texts[entry.Name]
	})
	if _, ofThisMachine := errors.AsType[*os.PathError](err); ofThisMachine {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", etcddata.ErrDamaged, err)
	}
	b.Taken = about.Taken
	for _, h := range about.Hosts {
		b.Hosts = append(b.Hosts, &state.Host{Name: h.Name, Address: h.Address, Roles: h.Roles})
	}
	for name, text := range texts {
		host, path, _ := strings.Cut(strings.TrimPrefix(name, "hosts/"), "/")
		if b.Files[host] == nil {
			b.Files[host] = Files{}
		}
		b.Files[host]["/"+path] = File{modes[name], text.Bytes()}
	}
	return b, nil
}

func begins(r *bufio.Reader, mark string) bool {
	head, _ := r.Peek(len(mark)) // the next read meets the same error
	return string(head) == mark
}

func (s Source) decrypt(encrypted io.Reader) (io.Reader, error) {
	if s.Identity == "" {
		return nil, errors.New("it is encrypted; name the file with its age key as identity=FILE")
	}
	text, err := os.ReadFile(s.Identity)
	if err != nil {
		return nil, err
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Identity, err)
	}
	return age.Decrypt(encrypted, identities...)
}

// Cluster returns the ID of the cluster that it is from, or "" if its CA cannot be read.
func (b *Backup) Cluster() string {
	for _, files := range b.Files {
		if id := kube.ClusterIDOf(files[layout.CA].Content); id != "" {
			return id
		}
	}
	if b.Data == nil {
		return ""
	}
	return kube.ClusterIDOf(b.Data.CA())
}

// String gives its path and its age.
func (b *Backup) String() string {
	return fmt.Sprintf("%s, taken %s ago (%s)", b.Path, time.Since(b.Taken).Round(time.Second), b.Taken.Local().Format(time.DateTime))
}

// Scratch makes a folder for copies of etcd's data, which hold secrets, and removes those that killed processes have left.
func Scratch(stateDir string) (string, error) {
	const abandoned = 6 * time.Hour
	parent := filepath.Join(stateDir, "scratch")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(parent) // the next call tries again
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
	return os.MkdirTemp(parent, "")
}
