package backupstate

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/google/renameio/v2"
)

// A backup is a gzipped tar file of indexName, snapshotName and hosts/HOST/PATH, in that order.
const (
	format       = 1
	indexName    = "backup.json"
	snapshotName = "etcd.db"
)

// An index describes a backup. The JSON names are a stored format.
type index struct {
	Format int       `json:"format"`
	Run    string    `json:"run"`
	Taken  time.Time `json:"taken"`
	// Cluster is taken from the CA's key, and so outlasts a restore; EtcdCluster does not.
	Cluster     string `json:"cluster"`
	EtcdCluster string `json:"etcd_cluster"`
	// EtcdVersions holds that of each member that answered.
	EtcdVersions map[string]string `json:"etcd_versions"`
	Hosts        []indexHost       `json:"hosts"`
	// Files maps the name of every other entry to its SHA-256.
	Files map[string]string `json:"files"`
}

type indexHost struct {
	Name       string   `json:"name"`
	Address    string   `json:"address"`
	Roles      []string `json:"roles"`
	Kubernetes string   `json:"kubernetes,omitempty"`
}

// An item is one entry of a backup.
type item struct {
	name    string
	mode    fs.FileMode
	content *io.SectionReader
}

func (i item) reader() io.Reader { return io.NewSectionReader(i.content, 0, i.content.Size()) }

func sum(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// save writes a backup, which appears at path only once it has been read back whole.
func save(path string, about index, items []item, recipients []age.Recipient) (size int64, err error) {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Cleanup() }()
	// orchd has no key of the real recipients. This one serves to read the file back, and is then forgotten.
	var checker *age.X25519Identity
	if len(recipients) > 0 {
		if checker, err = age.GenerateX25519Identity(); err != nil {
			return 0, err
		}
		recipients = append(slices.Clone(recipients), checker.Recipient())
	}
	if err := write(file, about, items, recipients); err != nil {
		return 0, err
	}
	if size, err = file.Seek(0, io.SeekCurrent); err != nil {
		return 0, err
	}
	var written io.Reader = io.NewSectionReader(file, 0, size)
	if checker != nil {
		written, err = age.Decrypt(written, checker)
	}
	if err == nil {
		_, err = verify(written)
	}
	if err != nil {
		return 0, fmt.Errorf("the backup cannot be read back: %w", err)
	}
	return size, file.CloseAtomicallyReplace()
}

func write(to io.Writer, about index, items []item, recipients []age.Recipient) (err error) {
	about.Format, about.Files = format, map[string]string{}
	for _, i := range items {
		if about.Files[i.name], err = sum(i.reader()); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(about, "", "  ")
	if err != nil {
		return err
	}
	seal := func() error { return nil }
	if len(recipients) > 0 {
		encrypted, err := age.Encrypt(to, recipients...)
		if err != nil {
			return err
		}
		to, seal = encrypted, encrypted.Close
	}
	zipped := gzip.NewWriter(to)
	archive := tar.NewWriter(zipped)
	for _, i := range slices.Concat([]item{itemOf(indexName, 0o600, text)}, items) {
		if err := archive.WriteHeader(&tar.Header{Name: i.name, Mode: int64(i.mode), Size: i.content.Size(), ModTime: about.Taken}); err != nil {
			return err
		}
		if _, err := io.Copy(archive, i.reader()); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close(), seal())
}

// verify reads a backup that is not encrypted to its end, and fails unless it holds just what its index lists.
func verify(backup io.Reader) (index, error) {
	return walk(backup, func(*tar.Header) io.Writer { return io.Discard })
}

// walk is verify that also copies each entry to where keep says.
func walk(backup io.Reader, keep func(*tar.Header) io.Writer) (about index, err error) {
	zipped, err := gzip.NewReader(backup)
	if err != nil {
		return about, err
	}
	archive := tar.NewReader(zipped)
	if first, err := archive.Next(); err != nil || first.Name != indexName {
		return about, errors.Join(errors.New("it does not begin with "+indexName), err)
	}
	if err := json.NewDecoder(archive).Decode(&about); err != nil {
		return about, fmt.Errorf("%s: %w", indexName, err)
	}
	if about.Format != format {
		return about, fmt.Errorf("it has format %d, and this orchd knows only %d", about.Format, format)
	}
	found := map[string]string{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			found[header.Name], err = sum(io.TeeReader(archive, keep(header)))
		}
		if err != nil {
			return about, err
		}
	}
	if !maps.Equal(found, about.Files) {
		return about, errors.New("its files are not those of its index")
	}
	_, err = sum(zipped) // gzip's own checksum comes last
	return about, err
}
