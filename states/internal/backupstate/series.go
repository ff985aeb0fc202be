package backupstate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"orchd/states/site"
)

// A series is the backups of one cluster, named backup-CLUSTER-RUN.tar.gz, with .age if they are encrypted.
// The ID of a run begins with its time, so the names sort by age.
type series struct {
	site.Backups
	prefix string
}

func seriesOf(s *site.Site) (series, error) {
	client, err := s.Kube()
	if err != nil {
		return series{}, err
	}
	return seriesFor(s, client.ClusterID()), nil
}

func seriesFor(s *site.Site, cluster string) series {
	const defaultKeep = 14
	backups := s.Backups()
	backups.Dir, backups.Keep = cmp.Or(backups.Dir, filepath.Join(s.StateDir(), "backups")), cmp.Or(backups.Keep, defaultKeep)
	return series{backups, "backup-" + url.QueryEscape(cluster) + "-"}
}

func (s series) name(run string) string {
	if len(s.Recipients) > 0 {
		return s.prefix + run + ".tar.gz.age"
	}
	return s.prefix + run + ".tar.gz"
}

func (s series) path(run string) string { return filepath.Join(s.Dir, s.name(run)) }

var afterPrefix = regexp.MustCompile(`^(\d{8}-\d{6})-\w+\.tar\.gz(\.age)?$`)

// taken returns the zero time for a name that is not of the series, such as that of a copy which somebody has made.
func (s series) taken(name string) (moment time.Time) {
	if len(name) > len(s.prefix) && name[:len(s.prefix)] == s.prefix {
		if match := afterPrefix.FindStringSubmatch(name[len(s.prefix):]); match != nil {
			moment, _ = time.Parse("20060102-150405", match[1])
		}
	}
	return moment
}

func (s series) among(names []string) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(names, func(name string) bool { return s.taken(name).IsZero() })))
}

// surplus returns the oldest of the names beyond Keep. fresh stays even if the clock has been set back.
func (s series) surplus(names []string, fresh string) []string {
	others := slices.DeleteFunc(s.among(names), func(name string) bool { return name == fresh })
	return others[:max(0, len(others)-(s.Keep-1))]
}

func (s series) inFolder() (names []string, err error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (s series) rotate(fresh string) error {
	names, err := s.inFolder()
	for _, name := range s.surplus(names, fresh) {
		err = errors.Join(err, os.Remove(filepath.Join(s.Dir, name)))
	}
	return err
}

// sweep removes what killed runs have left half written in a folder. A live run writes every few seconds.
func (s series) sweep(dir, run string) {
	entries, _ := os.ReadDir(dir) // the backup itself reports a folder that is of no use
	halfWritten := regexp.MustCompile(`^\.+` + regexp.QuoteMeta(s.prefix) + `(` + regexp.QuoteMeta(run) + `)?`)
	for _, entry := range entries {
		match := halfWritten.FindStringSubmatch(entry.Name())
		if info, err := entry.Info(); match != nil && err == nil && (match[1] != "" || time.Since(info.ModTime()) > time.Hour) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // the next backup tries again
		}
	}
}

// Newest returns the path of the cluster's last backup, and when it was begun. The path is empty if there is none.
func Newest(s *site.Site) (path string, taken time.Time, err error) {
	backups, err := seriesOf(s)
	if err != nil {
		return "", taken, err
	}
	return backups.newest()
}

func (s series) newest() (path string, taken time.Time, err error) {
	names, err := s.inFolder()
	if names = s.among(names); len(names) == 0 {
		return "", taken, err
	}
	last := names[len(names)-1]
	return filepath.Join(s.Dir, last), s.taken(last), err
}

// A Stored is a backup in the folder.
type Stored struct {
	Name, Path string
	Taken      time.Time
	Size       int64
}

// List returns the cluster's backups, newest first; or those of every cluster, if it is not known.
func List(s *site.Site, cluster string) (all []Stored, err error) {
	folder := seriesFor(s, cluster)
	names, err := folder.inFolder()
	for _, name := range names {
		backups := folder
		if match := clusterInName.FindStringSubmatch(name); match != nil && cluster == "" {
			backups = seriesFor(s, match[1])
		}
		path := filepath.Join(folder.Dir, name)
		if info, err := os.Stat(path); err == nil && !backups.taken(name).IsZero() {
			all = append(all, Stored{Name: name, Path: path, Taken: backups.taken(name), Size: info.Size()})
		}
	}
	slices.SortStableFunc(all, func(a, b Stored) int { return b.Taken.Compare(a.Taken) })
	return all, err
}

// Default returns the cluster's newest backup, or else the newest snapshot that a run has saved.
// Where the cluster is not known, the folder must hold the backups of only one.
func Default(s *site.Site, cluster string) (string, error) {
	backups := seriesFor(s, cluster)
	if cluster == "" {
		names, _ := backups.inFolder() // newest reports it
		clusters := map[string]bool{}
		for _, name := range names {
			if match := clusterInName.FindStringSubmatch(name); match != nil {
				clusters[match[1]], backups = true, seriesFor(s, match[1])
			}
		}
		if len(clusters) > 1 {
			return "", errors.New(backups.Dir + " holds the backups of several clusters; name one with backup=FILE")
		}
	}
	path, _, err := backups.newest()
	if path == "" && err == nil {
		if path = SnapshotAfter(s, time.Time{}); path == "" {
			err = fmt.Errorf("there is no backup in %s, and no run has saved a snapshot; name one with backup=FILE", backups.Dir)
		}
	}
	return path, err
}

var clusterInName = regexp.MustCompile(`^backup-([0-9a-f]+)-\d{8}-`)

// SnapshotAfter returns the newest snapshot that a run has saved since, or "".
func SnapshotAfter(s *site.Site, since time.Time) (path string) {
	folder := filepath.Join(s.StateDir(), "snapshots")
	entries, _ := os.ReadDir(folder) // one that cannot be read offers none
	for _, entry := range entries {
		matches, _ := filepath.Match("etcd-*.db", entry.Name()) // only a bad pattern fails
		if info, err := entry.Info(); err == nil && matches && info.ModTime().After(since) {
			path, since = filepath.Join(folder, entry.Name()), info.ModTime()
		}
	}
	return path
}
