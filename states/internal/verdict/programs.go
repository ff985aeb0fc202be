package verdict

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
	"orchd/states/internal/images"
	"orchd/states/internal/settings"
)

const flagRemedy = "take it out of the pillar and `orchd run reconfigure`, or out of the patches or the ConfigMap kube-system/kubeadm-config, and then let it go with discard_edits=true"

// askComponents runs each program of the release's control plane with the arguments that kubeadm would give it on this host.
// With --version a program reads its flags and feature gates, and ends. unpulled has the complaints about images.
func (q *hostInquiry) askComponents(ctx context.Context, k *Kubeadm, m machine, unpulled []string) {
	name, version := q.host.Name, k.release.Version
	manifests, err := q.rehearse(ctx, k)
	if err != nil {
		q.block(Flags, name, fmt.Sprintf("kubeadm %s cannot write the manifests: %v", version, err), "mend the ConfigMap kube-system/kubeadm-config, or the patches")
	}
	for _, component := range slices.Sorted(maps.Keys(manifests)) {
		pod, err := settings.ReadPod(component, manifests[component])
		if err != nil || len(pod.Words) == 0 {
			q.block(Flags, name, fmt.Sprintf("kubeadm %s would write a manifest for %s that cannot run: %v", version, component, err), "mend the patches")
			continue
		}
		if slices.ContainsFunc(unpulled, func(complaint string) bool { return strings.Contains(complaint, pod.Image) }) {
			continue
		}
		// Only a kubelet can fill in a $(VARIABLE).
		words := slices.DeleteFunc(slices.Insert(pod.Words, 1, "--version"), func(word string) bool { return strings.Contains(word, "$(") })
		result, err := q.shell.Run(ctx, images.Command(m.socket, pod.Image, words...))
		switch said := complaint(host.Output(result)); {
		case err != nil:
			q.unchecked(Flags, name, "the flags of "+component, err)
		case result.Status == images.NoTool:
			q.warn(Flags, name, "the control plane's flags were not checked, which takes containerd and ctr", "hold them against the release notes")
		case result.Status == images.NoAnswer || result.Status != 0 && (strings.HasPrefix(said, "ctr: ") || strings.HasPrefix(said, "unshare: ")):
			q.unchecked(Flags, name, "the flags of "+component, errors.New(said))
		case result.Status != 0:
			q.block(Flags, name, fmt.Sprintf("%s %s would not start: %s", component, pod.Tag(), said), flagRemedy)
		}
	}
}

func (q *hostInquiry) rehearse(ctx context.Context, k *Kubeadm) (upgrade.Manifests, error) {
	present, err := upgrade.PresentManifests(ctx, q.shell)
	if err != nil {
		return nil, err
	}
	config, err := upgrade.ParseConfig(string(k.config))
	if err != nil {
		return nil, err
	}
	manifests, err := config.Rehearse(ctx, k, q.host.Name, present, q.Patches)
	if present[layout.Etcd] == nil {
		delete(manifests, layout.Etcd)
	}
	return manifests, err
}

// cleanedFlag is one that kubeadm takes out of its own file, in the minor version cleanedIn and in no other.
const cleanedFlag, cleanedIn = "--pod-infra-container-image", "1.35."

// withoutCleaned returns the arguments that the kubelet will have once kubeadm has run.
func (q *hostInquiry) withoutCleaned(ctx context.Context, arguments []string) []string {
	cleans := slices.ContainsFunc(append(slices.Clone(q.host.Hops), q.Target.String()), func(version string) bool { return strings.HasPrefix(version, cleanedIn) })
	i := slices.IndexFunc(arguments, func(word string) bool { return strings.HasPrefix(word, cleanedFlag+"=") })
	if !cleans || i < 0 {
		return arguments
	}
	if files, err := host.ReadFiles(ctx, q.shell, layout.KubeletFlags); err != nil || !strings.Contains(string(files[0]), cleanedFlag) {
		return arguments
	}
	return slices.Concat(arguments[:i], arguments[i+1:])
}

// askKubelet gives the release's kubelet the arguments of the running one, and then its configuration.
func (q *hostInquiry) askKubelet(ctx context.Context, k *Kubeadm, kubelet settings.KubeletReport) {
	name, version := q.host.Name, k.release.Version
	if len(kubelet.Arguments) == 0 {
		q.warn(Flags, name, "its kubelet is not running, so its flags were not checked", "start it, and plan again")
		return
	}
	arguments := q.withoutCleaned(ctx, kubelet.Arguments[1:])
	// --version comes first, so that no other flag takes it for its value.
	result, err := k.Run(ctx, ssh.Command{Script: "timeout 60 kubelet --version " + ssh.QuoteAll(arguments) + " </dev/null"})
	if err != nil {
		q.unchecked(Flags, name, "the kubelet's flags", err)
	} else if result.Status != 0 {
		q.block(Flags, name, fmt.Sprintf("kubelet %s would not start: %s", version, complaint(host.Output(result))),
			"take it out of the kubelet's unit, /etc/default/kubelet, /etc/sysconfig/kubelet or "+layout.KubeletFlags+", and restart the kubelet")
	}
	const remedy = "take it out of the kubelet's flags; or out of the pillar, and `orchd run reconfigure`; or out of the ConfigMap kube-system/kubelet-config, with discard_edits=true"
	switch said, err := kubelet.AskAnother(ctx, k); {
	case err != nil:
		q.unchecked(Flags, name, "the kubelet's configuration", err)
	case strings.Contains(said, "strict decoding error"):
		q.warn(Flags, name, fmt.Sprintf("kubelet %s would ignore a setting: %s", version, complaint(said)), remedy)
	case said != "":
		q.block(Flags, name, fmt.Sprintf("kubelet %s would not start: %s", version, complaint(said)), remedy)
	}
}
