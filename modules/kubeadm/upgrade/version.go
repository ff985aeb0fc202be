// Package upgrade knows how kubeadm moves a cluster to a new version: which moves are allowed,
// which edits to a manifest it would drop, and how it is called.
package upgrade

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// A Version is a version of Kubernetes.
type Version = version.Version

var (
	release = regexp.MustCompile(`^v?1\.(0|[1-9]\d*)\.(0|[1-9]\d*)$`)
	// Whatever else follows the numbers is a vendor's mark, and says nothing of the version.
	reported = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?`)
)

// ParseTarget reads the version that an operator asks for.
func ParseTarget(text string) (*Version, error) {
	if !release.MatchString(text) {
		return nil, fmt.Errorf("%q is not a Kubernetes release; give all three numbers, as in 1.34.3", text)
	}
	return version.ParseSemantic(text)
}

// Oldest returns the oldest of the versions that components report, or nil if there is none or one cannot be read.
func Oldest(texts ...string) *Version {
	var oldest *Version
	for _, text := range texts {
		v, err := version.ParseSemantic(reported.FindString(strings.TrimSpace(text)))
		if err != nil {
			return nil
		}
		if oldest == nil || v.LessThan(oldest) {
			oldest = v
		}
	}
	return oldest
}

// Reached reports whether v is known and is the target.
func Reached(v, target *Version) bool { return v != nil && v.EqualTo(target) }
