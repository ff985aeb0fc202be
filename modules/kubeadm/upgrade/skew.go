package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"orchd/modules/abridge"
)

// KubeletSkew is how many minor versions a kubelet may be behind an API server.
const KubeletSkew = 3

// A Cluster is the versions of a cluster. A nil version is unknown.
type Cluster struct {
	// Configured is the version in kubeadm's configuration, which `kubeadm upgrade apply` moves.
	Configured *Version
	// ControlPlanes has the oldest component of each, and Kubelets every Node, by name.
	ControlPlanes, Kubelets map[string]*Version
}

// A Move is an upgrade of the named control planes and kubelets.
type Move struct {
	Target                  *Version
	ControlPlanes, Kubelets []string
}

// Judge fails if kubeadm or the version-skew policy forbids the move or its result.
func (c Cluster) Judge(m Move) (warning string, err error) {
	target := m.Target
	if unknown := pick(c.ControlPlanes, func(_ string, v *Version) bool { return v == nil }); unknown != "" {
		return "", fmt.Errorf("cannot tell the version of the control plane on %s: its pods are missing, or their images have no version tag", unknown)
	}
	newer := func(_ string, v *Version) bool { return v != nil && v.GreaterThan(target) }
	switch planes, kubelets := pick(c.ControlPlanes, newer), pick(c.Kubelets, newer); {
	case planes != "":
		return "", fmt.Errorf("%s is a downgrade for the control plane on %s", target, planes)
	case kubelets != "":
		return "", fmt.Errorf("%s is a downgrade for the kubelet on %s", target, kubelets)
	case newer("", c.Configured):
		return "", fmt.Errorf("%s is a downgrade: kubeadm's configuration is at %s", target, c.Configured)
	}
	if far := pick(c.ControlPlanes, func(_ string, v *Version) bool { return behind(v, target) > 1 }); far != "" {
		oldest := slices.MinFunc(slices.Collect(maps.Values(c.ControlPlanes)), func(a, b *Version) int { return behind(b, a) })
		return "", fmt.Errorf("%s would skip a minor version on %s; upgrade to 1.%d first, or add chain=true", target, far, oldest.Minor()+1)
	}
	return c.judgeKubelets(m)
}

func (c Cluster) judgeKubelets(m Move) (warning string, err error) {
	const policy = "the version-skew policy forbids the result: "
	moves := slices.ContainsFunc(m.ControlPlanes, func(name string) bool { return !Reached(c.ControlPlanes[name], m.Target) })
	staying := pick(c.ControlPlanes, func(name string, v *Version) bool {
		return !Reached(v, m.Target) && !slices.Contains(m.ControlPlanes, name)
	})
	if staying != "" && len(m.Kubelets) > 0 {
		return "", fmt.Errorf(policy+"kubelets would be at %s, newer than the API server on %s; take every control plane into the run", m.Target, staying)
	}
	if old := pick(c.Kubelets, func(_ string, v *Version) bool { return behind(v, m.Target) > KubeletSkew }); old != "" && moves {
		return "", fmt.Errorf(policy+"an API server at %s would be more than %d minor versions ahead of the kubelet on %s; upgrade or remove those Nodes first",
			m.Target, KubeletSkew, old)
	}
	skipping := pick(c.Kubelets, func(name string, v *Version) bool {
		return behind(v, m.Target) > 1 && slices.Contains(m.Kubelets, name)
	})
	switch {
	case skipping == "":
		return "", nil
	case moves:
		return "", fmt.Errorf("%s would skip a minor version for the kubelet on %s; finish the upgrade to the control planes' version first, or add chain=true", m.Target, skipping)
	}
	// The control planes have moved on, so no version in between is left to go through.
	return "the kubelet skips a minor version on " + skipping, nil
}

// ReadyForKubelets fails unless every control plane, and kubeadm's configuration, has the target.
func (c Cluster) ReadyForKubelets(target *Version) error {
	if old := pick(c.ControlPlanes, func(_ string, v *Version) bool { return !Reached(v, target) }); old != "" {
		return fmt.Errorf("every API server must be at %s before any kubelet is, unlike that on %s", target, old)
	}
	if !Reached(c.Configured, target) {
		return errors.New("`kubeadm upgrade apply` has not finished on any control plane")
	}
	return nil
}

// behind counts the minor versions from v up to the target.
func behind(v, target *Version) int {
	if v == nil {
		return 0
	}
	return int(target.Minor()) - int(v.Minor())
}

// pick names the first few that match, each with its version.
func pick(versions map[string]*Version, matches func(name string, v *Version) bool) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		switch v := versions[name]; {
		case !matches(name, v):
		case v == nil:
			names = append(names, name)
		default:
			names = append(names, fmt.Sprintf("%s (%s)", name, v))
		}
	}
	return abridge.Join(names, ", ")
}
