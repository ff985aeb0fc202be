package rescuestate

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/etcddata"
	"orchd/states/internal/settings"
	"orchd/states/internal/triage"
)

// A candidate is a manifest that may be the last good one.
type candidate struct {
	origin string
	text   []byte
	// distance counts the settings in which it differs from the broken one.
	distance int
}

// earlierScript prints the manifest as it was before this run, and then each that a run has replaced, the newest first.
const earlierScript = `
was=$ORCHD_KEPT$ORCHD_PATH
[ -f "$was" ] || was=$ORCHD_PATH
[ ! -f "$was" ] || echo "was=$(base64 -w 0 <"$was")"
slot=$(printf %s "$ORCHD_PATH" | sha256sum | cut -d ' ' -f 1)
for copy in $(ls -r /var/lib/orchd/undo/*/saved/"$slot" 2>/dev/null); do
	echo "run=$(echo "$copy" | cut -d / -f 6)"
	echo "saved=$(base64 -w 0 <"$copy")"
done
`

// candidates returns the pod's manifest from before the run, and what may stand in for it: the most alike first, since that loses least.
func (s step) candidates(ctx context.Context, call *state.Call, pod string) (original []byte, all []candidate, err error) {
	output, err := s.run(ctx, call, earlierScript, env{"ORCHD_PATH": layout.Manifest(pod)}, "")
	if err != nil {
		return nil, nil, err
	}
	found := triage.ParseAnswer(output)
	original, _ = base64.StdEncoding.DecodeString(found.Text("was")) // what cannot be read counts as missing
	for i, saved := range found["saved"] {
		text, _ := base64.StdEncoding.DecodeString(saved)
		all = append(all, candidate{origin: "the one from before run " + found["run"][i], text: text})
	}
	if own, _, err := filesInBackup(call); err == nil {
		all = append(all, candidate{origin: "the one in " + call.Host.Facts[triage.BackupFact], text: own[layout.Manifest(pod)].Content})
	}
	rehearsed, err := s.rehearse(ctx, call)
	if err != nil {
		call.Warn("kubeadm offers no manifest on %s: %v", call.Host.Name, err)
	}
	all = append(all, candidate{origin: "one that kubeadm writes from the cluster's configuration", text: rehearsed[pod]})
	return original, rank(pod, original, rehearsed[pod], all, call.Host.Facts[triage.EncryptsFact] != ""), ctx.Err()
}

// rank drops those that are no better than the broken one or than an earlier one, and those that would do harm.
func rank(pod string, broken, rehearsed []byte, all []candidate, encrypts bool) (fit []candidate) {
	own, fault := settings.ReadPod(pod, broken)
	var minors []int
	for _, text := range [][]byte{broken, rehearsed} {
		if p, err := settings.ReadPod(pod, text); err == nil && etcddata.Minor(p.Tag()) != 0 {
			minors = append(minors, etcddata.Minor(p.Tag()))
		}
	}
	for _, c := range all {
		p, err := settings.ReadPod(pod, c.text)
		otherVersion := len(minors) > 0 && !slices.Contains(minors, etcddata.Minor(p.Tag()))
		unreadable := encrypts && pod == layout.APIServer && p.Flags["encryption-provider-config"] == ""
		otherData := fault == nil && (triage.DataDir(p) != triage.DataDir(own) || p.Flags["etcd-prefix"] != own.Flags["etcd-prefix"])
		if err != nil || otherVersion || unreadable || otherData || settings.SamePod(pod, broken, c.text) ||
			slices.ContainsFunc(fit, func(earlier candidate) bool { return settings.SamePod(pod, earlier.text, c.text) }) {
			continue
		}
		lost, err := upgrade.LostSettings(broken, c.text)
		gained, _ := upgrade.LostSettings(c.text, broken)
		if err == nil && len(broken) > 0 {
			c.distance = len(lost) + len(gained)
		}
		if pod == layout.Etcd {
			c.text, _ = asJoiner(c.text, "") // it has just been read
		}
		fit = append(fit, c)
	}
	slices.SortStableFunc(fit, func(a, b candidate) int { return a.distance - b.distance })
	return fit
}

// filesInBackup returns the host's own, which are nil if it has none there, and those of any control plane.
func filesInBackup(call *state.Call) (own, anyone backupstate.Files, err error) {
	h := call.Host
	if h.Facts[triage.BackupFact] == "" {
		return nil, nil, errors.New("there is no backup")
	}
	backup, err := backupstate.Source{Path: h.Facts[triage.BackupFact], Identity: h.Facts[triage.IdentityFact]}.OpenFiles()
	if err != nil {
		return nil, nil, err
	}
	if ours := h.Facts[triage.ClusterFact]; ours != "" && ours != backup.Cluster() {
		return nil, nil, fmt.Errorf("%s holds no files of this cluster", backup.Path)
	}
	for _, was := range backup.Hosts {
		if files := backup.Files[was.Name]; files != nil && was.HasRole(state.RoleControlPlane) {
			if anyone = files; was.Name == h.Name || was.Name == h.Facts[triage.NodeFact] {
				own = files
			}
		}
	}
	return own, anyone, nil
}

// configuration returns kubeadm's, and a manifest from which it learns the host's address.
func (s step) configuration(ctx context.Context, call *state.Call) (upgrade.Config, upgrade.Manifests, error) {
	h := call.Host
	if h.Facts[triage.ConfigurationFact] == "" {
		return upgrade.Config{}, nil, errors.New("the cluster's configuration cannot be read from etcd")
	}
	config, err := upgrade.ParseConfig(h.Facts[triage.ConfigurationFact])
	if err != nil {
		return config, nil, err
	}
	present, _ := upgrade.PresentManifests(ctx, s.site.SSH(h)) // one may be what is broken
	if _, err := config.ForNode(h.Facts[triage.NodeFact], present); err != nil {
		endpoint := net.JoinHostPort(cmp.Or(h.Facts[triage.AddressFact], h.Address), layout.APIServerPort)
		present = upgrade.Manifests{layout.APIServer: fmt.Appendf(nil, "metadata: {annotations: {%q: %q}}", layout.EndpointAnnotation, endpoint)}
	}
	return config, present, nil
}

func (s step) rehearse(ctx context.Context, call *state.Call) (upgrade.Manifests, error) {
	config, present, err := s.configuration(ctx, call)
	if err != nil {
		return nil, err
	}
	return config.Rehearse(ctx, s.site.SSH(call.Host), call.Host.Facts[triage.NodeFact], present, "")
}
