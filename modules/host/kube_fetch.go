package host

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"regexp"
	"slices"

	"orchd/modules/ssh"
)

//go:embed sh/kube_fetch.sh
var kubeFetchScript string

// fetchedReleases has a folder for each release that was fetched.
const fetchedReleases = "/var/cache/orchd"

// Folder is where Fetch puts the programs.
func (k KubeRelease) Folder() string { return fetchedReleases + "/" + k.Version }

// Fetch is CheckOffered, and then downloads the packages for Install and unpacks kubeadm and the kubelet. It installs nothing.
func (k KubeRelease) Fetch(ctx context.Context, r Runner) error {
	return k.rehearse(ctx, r, "room fetch")
}

// DiscardFetched removes what was fetched of this release's minor version and of older ones.
func (k KubeRelease) DiscardFetched(ctx context.Context, r Runner) error {
	const script = `for folder in ` + fetchedReleases + `/1.*.*; do
	minor=${folder##*/1.}
	[ ! -d "$folder" ] || [ "${minor%%.*}" -gt "${ORCHD_MINOR#1.}" ] || rm -rf "$folder" || exit
done`
	_, err := Execute(ctx, r, ssh.Command{Script: script, Env: map[string]string{"ORCHD_MINOR": k.minor()}})
	return err
}

var offeredRelease = regexp.MustCompile(`^\S+ (?:\d+:)?(1\.\d+\.\d+)(-|$)`)

// Offers returns the versions of all the packages that the host's sources would have after SwitchSources. Those of other minors may be among them.
func (k KubeRelease) Offers(ctx context.Context, r Runner) (versions []string, err error) {
	result, _, err := k.askSources(ctx, r, "offers")
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("the package sources cannot be read for %s: %w", k.minor(), solverError(result))
	}
	offers := parseAnswer(result.Stdout)["offer"]
	for _, offer := range offers {
		match := offeredRelease.FindStringSubmatch(offer)
		if match != nil && !slices.Contains(versions, match[1]) && len(KubeRelease{Version: match[1], Names: k.Names}.lacking(offers)) == 0 {
			versions = append(versions, match[1])
		}
	}
	return versions, err
}
