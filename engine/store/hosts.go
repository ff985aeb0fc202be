package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"orchd/engine/state"
)

// A Discovery is who a cluster's hosts were at some time, for work while its API is down.
type Discovery struct {
	Time  time.Time   `json:"time"`
	Hosts []KnownHost `json:"hosts"`
}

// A KnownHost is what a host is and where. It has no word of being up or Ready, which must be found out afresh.
type KnownHost struct {
	Name    string            `json:"name"`
	Address string            `json:"address,omitempty"`
	Roles   []string          `json:"roles"`
	Zone    string            `json:"zone,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	Node    bool              `json:"node,omitempty"`
}

// RememberHosts replaces the cluster's last discovery. It leaves out hosts without a role, such as spares. It needs no lock.
func (s Store) RememberHosts(clusterID string, hosts []*state.Host, now time.Time) error {
	discovery := Discovery{Time: now.UTC()}
	for _, h := range hosts {
		if len(h.Roles) > 0 {
			discovery.Hosts = append(discovery.Hosts, KnownHost{Name: h.Name, Address: h.Address, Roles: h.Roles, Zone: h.Zone, Labels: h.Labels, Node: h.Node})
		}
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	return writeJSON(s.hostsFile(clusterID), discovery)
}

// LastDiscovery returns nil and an error, which is fs.ErrNotExist if the cluster was never discovered.
func (s Store) LastDiscovery(clusterID string) (*Discovery, error) {
	discovery, err := readJSON[*Discovery](s.hostsFile(clusterID))
	if err != nil {
		return nil, err
	}
	return discovery, nil
}

func (s Store) hostsFile(clusterID string) string {
	return filepath.Join(s.Dir, fmt.Sprintf("hosts-%.8x.json", sha256.Sum256([]byte(clusterID))))
}
