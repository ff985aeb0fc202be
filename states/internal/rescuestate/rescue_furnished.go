package rescuestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueFurnishedKind(s *site.Site) kit.Kind {
	return onHost("rescue.furnished", "Gives a control plane the keys, settings and manifests that it lacks: its own from the backup, or else another's, made over by kubeadm.",
		func() state.State { return &furnished{step{s, triage.Furnish, "write what is missing"}} })
}

type furnished struct{ step }

func (f *furnished) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	var notes []string
	if call.Host.Facts[triage.BareFact] != "" {
		origin, err := f.giveKeys(ctx, call)
		if err != nil {
			return state.Outcome{}, err
		}
		notes = append(notes, "keys and settings from "+origin)
	}
	for _, pod := range triage.Pods {
		present, err := host.ReadFiles(ctx, f.site.SSH(call.Host), layout.Manifest(pod))
		if err != nil {
			return state.Outcome{}, err
		}
		if _, fault := settings.ReadPod(pod, present[0]); fault == nil || pod == layout.Etcd && !call.Host.HasRole(state.RoleEtcd) {
			continue
		}
		_, candidates, err := f.candidates(ctx, call, pod)
		if err == nil && len(candidates) == 0 {
			err = fmt.Errorf("no good %s is to be had: no run or backup has kept one, and kubeadm offers none", layout.Manifest(pod))
		}
		if err == nil {
			_, err = f.run(ctx, call, "place", nil, manifestLine(pod, candidates[0].text))
		}
		if err != nil {
			return state.Outcome{}, err
		}
		notes = append(notes, pod+": "+candidates[0].origin)
	}
	return changed(strings.Join(notes, "; "), nil)
}

// personal matches the files that name the host which they are on.
var personal = regexp.MustCompile(`/(apiserver|etcd/server|etcd/peer)\.(crt|key)$|/(kubelet|controller-manager|scheduler)\.conf$`)

// ownKeysScript takes kubeadm's configuration. kubeadm keeps a certificate that is there.
const ownKeysScript = `
config=$(mktemp) && cat >"$config" || exit
trap 'rm -f "$config"' EXIT
phase() { said=$(kubeadm init phase "$@" --config "$config" 2>&1 </dev/null) || { echo "$said" >&2; exit 1; }; }
for name in $ORCHD_CERTIFICATES; do phase certs "$name"; done
for name in kubelet controller-manager scheduler; do [ -s /etc/kubernetes/$name.conf ] || phase kubeconfig $name; done
`

func (f *furnished) giveKeys(ctx context.Context, call *state.Call) (origin string, err error) {
	files, origin, isOwn, err := f.source(ctx, call)
	if err != nil {
		return "", err
	}
	h := call.Host
	maps.DeleteFunc(files, func(name string, _ backupstate.File) bool {
		isManifest := slices.ContainsFunc(triage.Pods, func(pod string) bool { return name == layout.Manifest(pod) })
		return isManifest || !path.IsAbs(name) || !isOwn && personal.MatchString(name)
	})
	if flags, found := files[layout.KubeletFlags]; found && !isOwn {
		for flag, value := range map[string]string{"node-ip": cmp.Or(h.Facts[triage.AddressFact], h.Address), "hostname-override": h.Facts[triage.NodeFact]} {
			flags.Content = regexp.MustCompile(`--`+flag+`=[^\s"]+`).ReplaceAllLiteral(flags.Content, []byte("--"+flag+"="+value))
		}
		files[layout.KubeletFlags] = flags
	}
	if _, err := f.run(ctx, call, "place missing && systemctl -q enable kubelet", nil, lines(files)); err != nil || isOwn {
		return origin, err
	}
	config, present, err := f.configuration(ctx, call)
	if err != nil {
		return "", err
	}
	text, err := config.ForNode(h.Facts[triage.NodeFact], present)
	if err != nil {
		return "", err
	}
	certificates := "apiserver"
	if h.HasRole(state.RoleEtcd) {
		certificates += " etcd-server etcd-peer"
	}
	_, err = f.run(ctx, call, ownKeysScript, env{"ORCHD_CERTIFICATES": certificates}, text)
	return origin, err
}

// source prefers a live control plane to the backup, whose encryption keys and settings may be out of date.
func (f *furnished) source(ctx context.Context, call *state.Call) (files backupstate.Files, origin string, isOwn bool, err error) {
	donor := call.Host.Facts[triage.DonorFact]
	if i := slices.IndexFunc(call.Run.Hosts, func(h *state.Host) bool { return h.Name == donor }); i >= 0 && call.Host.Facts[triage.ConfigurationFact] != "" {
		files, err = backupstate.ReadHost(ctx, f.site.SSH(call.Run.Hosts[i]), call, call.Run.Hosts[i])
		return files, donor, false, err
	}
	own, anyone, err := filesInBackup(call)
	if own != nil {
		return own, "the backup", true, nil
	}
	if anyone == nil {
		return nil, "", false, errors.Join(errors.New("nothing has the cluster's keys"), err)
	}
	return anyone, "another host in the backup", false, nil
}
