package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// searchPath holds the names without their extension.
var searchPath = []string{"orchd", "/etc/orchd/orchd"}

// Load reads the file that flagPath or else $ORCHD_CONFIG names, or the first one on the search
// path. With no file at all it returns the defaults. Faults in the file come as a diag.List.
func Load(flagPath string) (*Config, error) {
	c := &Config{File: cmp.Or(flagPath, os.Getenv("ORCHD_CONFIG"))}
	if c.File == "" {
		var err error
		if c.File, err = search(); err != nil {
			return nil, err
		}
	}
	if c.File != "" {
		root, faults := document.Load(c.File)
		if faults == nil {
			faults = document.Decode(root, c)
			faults.Append(check(root))
		}
		if err := faults.Err(); err != nil {
			return nil, err
		}
	}
	if c.Inventory.Ansible != "" {
		if err := c.addInventory(); err != nil {
			return nil, err
		}
	}
	if c.StateDir == "" {
		dir, err := defaultStateDir()
		if err != nil {
			return nil, fmt.Errorf("there is no home folder to keep state in (%w); set state_dir or $XDG_STATE_HOME", err)
		}
		c.StateDir = Path(dir)
	}
	return c, nil
}

// search does not pass over a config that is there but cannot be read: the next might name another cluster.
func search() (string, error) {
	for _, stem := range searchPath {
		var found []string
		var infos []fs.FileInfo
		for _, path := range []string{stem + ".yaml", stem + ".yml"} {
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				info, _ := os.Stat(path) // Load says why it cannot be read
				found, infos = append(found, path), append(infos, info)
			}
		}
		switch {
		case len(found) == 2 && infos[0] != nil && infos[1] != nil && !os.SameFile(infos[0], infos[1]):
			return "", fmt.Errorf("both %s and %s are there; remove one, or choose with --config", found[0], found[1])
		case len(found) > 0:
			return found[0], nil
		}
	}
	return "", nil
}

func defaultStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "orchd"), nil
	}
	return resolve("~/.local/state/orchd", "")
}

// check finds the faults that no single field shows.
func check(root *document.Node) (faults diag.List) {
	if hosts := root.Get("hosts"); hosts != nil {
		for _, host := range hosts.Entries {
			if !isHostName(host.Key) {
				faults.AddHint(host.Pos, "list each host by its own name; patterns are not expanded", "%q is not a host name", host.Key)
			}
		}
	}
	etcd, api := root.Get("etcd"), root.Get("pillar").Get("api")
	needs := func(section *document.Node, key, other string) {
		if n := section.Get(key); !n.IsNull() && section.Get(other).IsNull() {
			faults.Add(n.Pos, "%s needs %s too", key, other)
		}
	}
	needs(etcd, "cert_file", "key_file")
	needs(etcd, "key_file", "cert_file")
	needs(etcd, "cert_file", "endpoints")
	needs(etcd, "ca_file", "endpoints")
	needs(api, "username_file", "password_file")
	needs(api, "password_file", "username_file")
	if token := api.Get("token_file"); !token.IsNull() && !api.Get("username_file").IsNull() {
		faults.Add(token.Pos, "give either token_file, or username_file and password_file")
	}
	for _, key := range []string{"timeout", "max_stale"} {
		if n := api.Get(key); n.IsScalar() {
			if d, err := document.ParseDuration(n.Text); err == nil && d == 0 {
				faults.AddHint(n.Pos, "leave it out for the default", "%s must be more than zero", key)
			}
		}
	}
	if values := root.Get("pillar").Get("values"); !values.IsNull() && values.Type != document.Map {
		faults.Add(values.Pos, "values: expected a map, found %s", values.Describe())
	}
	return faults
}

func isHostName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsAny(name, "*?[]@,/()") && !strings.ContainsFunc(name, unicode.IsSpace)
}
