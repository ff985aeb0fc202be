package sandbox

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"orchd/cmd/internal/sandbox/kubesim"
)

const maxHosts = 50_000

// Options describe a sandbox. Start from DefaultOptions.
type Options struct {
	// The hosts are named cp1, worker1, etcd1, spare1 and so on.
	// With EtcdHosts, etcd runs on those and not on the control planes.
	ControlPlanes, Workers, EtcdHosts, Spares int
	Zones, PodsPerNode                        int
	// RebootTime is how long a rebooting host is dark.
	RebootTime time.Duration
	// PodStart is how long a pod, or a kubelet after a boot, needs to be ready, and PodStop how long a pod needs to stop.
	PodStart, PodStop time.Duration
	// Apps are workloads beside those of PodsPerNode.
	Apps []kubesim.App
	// UpToDate holds names or globs of the hosts that need no reboot.
	UpToDate []string
	// HostsOnly leaves out Kubernetes and etcd.
	HostsOnly bool
	// ConfigFile, if set, is YAML to merge into the generated orchd config.
	ConfigFile string
	// Faults are injected before Start returns; see FaultHelp.
	Faults []string
}

// DefaultOptions describe three control planes and three workers that all need a reboot.
func DefaultOptions() Options {
	return Options{
		ControlPlanes: 3, Workers: 3, Zones: 3, PodsPerNode: 2,
		RebootTime: 200 * time.Millisecond, PodStart: podDelay, PodStop: podDelay,
	}
}

func (o Options) validate() error {
	counts := []int{o.ControlPlanes, o.Workers, o.EtcdHosts, o.Spares}
	total := o.ControlPlanes + o.Workers + o.EtcdHosts + o.Spares
	switch {
	case slices.Min(counts) < 0 || o.PodsPerNode < 0 || o.RebootTime < 0:
		return errors.New("a number of hosts or pods, or the reboot time, is negative")
	case total == 0 || max(total, slices.Max(counts)) > maxHosts:
		return fmt.Errorf("a sandbox needs from 1 to %d hosts", maxHosts)
	case o.ControlPlanes == 0 && !o.HostsOnly:
		return errors.New("a cluster needs a control plane; for plain SSH hosts use --hosts-only")
	case o.Zones < 1:
		return errors.New("a sandbox needs at least one zone")
	}
	return nil
}

// markOutdated gives a new kernel to every host but the spares and those named as up to date.
func (s *Sandbox) markOutdated() error {
	for _, glob := range s.options.UpToDate {
		found := false
		for _, h := range s.hosts {
			if matched, _ := path.Match(glob, h.name); matched { // A malformed glob matches nothing.
				h.outdated, found = false, true
			}
		}
		if !found {
			return fmt.Errorf("up-to-date: no host matches %q; the names are like cp1 and worker1", glob)
		}
	}
	return nil
}
