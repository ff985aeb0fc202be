package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"orchd/modules/kubeadm/layout"
)

// A disk is the one that holds a folder. Its sizes are in MiB.
type disk struct{ size, free int }

// hasRoom reports whether the downloads fit, and leave the kubelet no reason to evict pods. versions are the host's.
func (q *hostInquiry) hasRoom(m machine, kubelet kubeletConfig, versions []string) bool {
	// What one release takes, in MiB.
	packages, images := 400, 200
	if q.upgradesControlPlane() {
		images = 800
	}
	unfetched := len(slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return slices.Contains(m.fetched, version) }))
	enough := true
	for _, folder := range slices.Sorted(maps.Keys(m.disks)) {
		d, needed, signal, purpose := m.disks[folder], unfetched*images, "imagefs.available", "the images"
		switch folder {
		case "/var/cache":
			needed, signal, purpose = unfetched*packages, "nodefs.available", "the packages"
		case layout.ConfigDir:
			needed, signal, purpose = len(versions)*m.etcdSize, "nodefs.available", "kubeadm's copies of etcd's data"
		}
		if reserve := kubelet.reserve(signal, d); needed > 0 && d.free < needed+reserve {
			text := fmt.Sprintf("%s has %d MiB free, and %s need %d MiB", folder, d.free, purpose, needed)
			if reserve > 0 {
				text += fmt.Sprintf(" above the %d MiB at which the kubelet evicts pods", reserve)
			}
			q.block(Disk, q.host.Name, text, "make room, and plan again: until then nothing is fetched there, and no program asked")
			enough = false
		}
	}
	return enough
}

// reserve returns the free MiB below which the kubelet evicts pods. Its defaults hold only where no threshold is set.
func (k kubeletConfig) reserve(signal string, d disk) int {
	thresholds := k.EvictionHard
	if thresholds == nil {
		thresholds = map[string]string{"nodefs.available": "10%", "imagefs.available": "15%"}
	}
	if number, isPercent := strings.CutSuffix(thresholds[signal], "%"); isPercent {
		percent, _ := strconv.ParseFloat(number, 64) // the kubelet has taken it
		if percent == 100 {                          // which turns it off
			return 0
		}
		return int(percent * float64(d.size) / 100)
	}
	quantity, _ := resource.ParseQuantity(thresholds[signal]) // else there is none
	return int(quantity.Value() >> 20)
}
