package pillar

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"orchd/engine/document"
)

const cacheVersion = 1

var errNotCached = errors.New("no reply from this URL is cached")

// A cache keeps the last good reply from one URL. Each URL has its own file, so that configs
// which share a state folder do not evict each other.
type cache struct{ dir, url string }

// cacheFile is a stored format.
type cacheFile struct {
	Version int `json:"version"`
	// URL is a digest, because a URL may hold a token.
	URL      string          `json:"url_sha256"`
	Fetched  time.Time       `json:"fetched"`
	Checksum string          `json:"data_sha256"`
	Data     json.RawMessage `json:"data"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (c cache) path() string {
	return filepath.Join(c.dir, "pillar-cache-"+digest([]byte(c.url))[:16]+".json")
}

func (c cache) write(data *document.Node, fetched time.Time) error {
	if c.dir == "" {
		return errors.New("there is no state folder")
	}
	plain := data.JSON()
	content, err := json.Marshal(cacheFile{cacheVersion, digest([]byte(c.url)), fetched.UTC(), digest(plain), plain})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(c.path(), append(content, '\n'), 0o600, renameio.WithTempDir(c.dir), renameio.WithStaticPermissions(0o600))
}

func (c cache) read() (*document.Node, time.Time, error) {
	content, err := os.ReadFile(c.path())
	if c.dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, time.Time{}, errNotCached
	}
	if err != nil {
		return nil, time.Time{}, fmt.Errorf("the cache cannot be read: %w", err)
	}
	var file cacheFile
	decodeErr := json.Unmarshal(content, &file)
	data, dataErr := document.FromJSON(file.Data)
	switch {
	case file.Version > cacheVersion:
		err = fmt.Errorf("the cache %s has format %d, which needs a newer orchd", c.path(), file.Version)
	case decodeErr != nil || dataErr != nil || file.Version != cacheVersion || file.Fetched.IsZero() || digest(data.JSON()) != file.Checksum:
		err = fmt.Errorf("the cache %s is damaged", c.path())
	case file.URL != digest([]byte(c.url)):
		err = fmt.Errorf("the cache %s is from another URL", c.path())
	}
	return data, file.Fetched, err
}

// isEmpty reports whether the cache is known to hold no data.
func (c cache) isEmpty() bool {
	data, _, err := c.read()
	return errors.Is(err, errNotCached) || err == nil && len(data.Entries) == 0
}
