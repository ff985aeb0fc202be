package host

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Resolution is what a Transaction would bring in.
type Resolution struct {
	// Packages each have their version, as the manager writes it.
	Packages []Package
	// Bytes is how much there is to download.
	Bytes int64
	// Platform is the system, its release and the processor. Sources is a digest of the manager's sources, pins and holds.
	Platform, Sources string
}

// Each of these has a name, and then a version.
var (
	aptVersion = regexp.MustCompile(`(?m)^Inst (\S+) (?:\[\S+\] )?\(([^ )]+)`)
	// A long row goes on in the next line.
	dnfVersion    = regexp.MustCompile(`(?m)^ (\S+)\s+\w+\s+(\S+-\S+)\s`)
	zypperVersion = regexp.MustCompile(`<solvable type="package" name="([^"]+)" edition="([^"]+)"`)
)

// removals matches what dnf and zypper say of the packages that go, such as the oldest kernel.
var removals = regexp.MustCompile(`(?m)^Removing.*:(\n .*)*|(?s:<to-remove>.*?</to-remove>)`)

var (
	aptSize    = regexp.MustCompile(`(?m)^'\S+' \S+ (\d+)()`)
	dnfSize    = regexp.MustCompile(`(?:Total download size:|Need to download) ([\d.]+) ?([kKMG]?)`)
	zypperSize = regexp.MustCompile(`<install-summary download-size="(\d+)"()`)
	sizeUnits  = map[string]float64{"": 1, "k": 1 << 10, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
)

func readResolution(found answer) (Resolution, error) {
	r := Resolution{Platform: found.one("platform"), Sources: found.one("sources")}
	words := removals.ReplaceAllString(strings.Join(found["solver"], "\n"), "")
	unversioned := pendingNames(found)
	for _, pattern := range []*regexp.Regexp{aptVersion, dnfVersion, zypperVersion} {
		for _, match := range pattern.FindAllStringSubmatch(words, -1) {
			// zypper's list of updates lacks what they bring along.
			if i := slices.Index(unversioned, match[1]); i >= 0 {
				unversioned = slices.Delete(unversioned, i, i+1)
			} else if pattern != zypperVersion {
				continue
			}
			r.Packages = append(r.Packages, Package{match[1], match[2]})
		}
	}
	// zypper also lists the updates that it would pass over.
	if len(unversioned) > 0 && !strings.Contains(words, "<stream>") {
		return r, fmt.Errorf("the package manager does not say which version of %s it would install", unversioned[0])
	}
	for _, pattern := range []*regexp.Regexp{aptSize, dnfSize, zypperSize} {
		for _, match := range pattern.FindAllStringSubmatch(words, -1) {
			size, _ := strconv.ParseFloat(match[1], 64) // the manager has a check of its own for what is missed here
			r.Bytes += int64(size * sizeUnits[match[2]])
		}
	}
	return r, nil
}
