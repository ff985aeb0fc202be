package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

func TestHostsOfTheFirstFormatOpen(t *testing.T) {
	sample, err := os.ReadFile("../../testdata/formats/hosts-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s := Store{Dir: t.TempDir()}
	if err := os.WriteFile(filepath.Join(s.Dir, "hosts-7692c3ad3540bb80.json"), sample, 0o600); err != nil {
		t.Fatal(err)
	}
	want := &Discovery{Time: time.Date(2027, 1, 9, 2, 0, 0, 0, time.UTC), Hosts: []KnownHost{
		{Name: "cp1", Address: "192.0.2.1", Roles: []string{"control-plane", "etcd"}, Zone: "a", Labels: map[string]string{"pool": "core"}, Node: true},
		{Name: "worker1", Address: "192.0.2.2", Roles: []string{"worker"}, Node: true},
	}}
	if got, err := s.LastDiscovery("one"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := s.LastDiscovery("another"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another cluster has a discovery: %v", err)
	}
}
