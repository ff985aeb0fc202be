package verdict

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/settings"
)

// lastSteps has, for a minor version of etcd 3, the patch release that every member needs before any takes the next minor.
// They are from etcd's upgrade guides. Below 3.5.26, members that were removed long ago can come back in 3.6, and cost it its quorum.
var lastSteps = map[uint]string{5: "3.5.32", 6: "3.6.11"}

// StepBefore returns the release that an etcd member needs before it goes on to the target, or nil.
func StepBefore(running, target *upgrade.Version) *upgrade.Version {
	if step := upgrade.Oldest(lastSteps[running.Minor()]); step != nil && target.Minor() > running.Minor() && running.LessThan(step) {
		return step
	}
	return nil
}

// EtcdImage returns the one that this kubeadm installs, and its version. It is empty where etcd is not kubeadm's.
func (k *Kubeadm) EtcdImage(ctx context.Context) (string, *upgrade.Version, error) {
	images, err := k.images(ctx)
	for _, image := range images {
		if name, tag, _ := strings.Cut(path.Base(image), ":"); name == layout.Etcd {
			if version := upgrade.Oldest(tag); version != nil {
				return image, version, nil
			}
			return "", nil, fmt.Errorf("the tag of %s is no version", image)
		}
	}
	return "", nil, err
}

// An EtcdStep takes a host's member to a patch release.
type EtcdStep struct {
	From, To *upgrade.Version
	// Due is false for one that comes only after a kubeadm has changed etcd's minor version.
	Due   bool
	Image string
	// Manifest is the present one.
	Manifest []byte
}

// EtcdSteps returns those that the host's member needs on its way to this kubeadm's etcd.
func (k *Kubeadm) EtcdSteps(ctx context.Context) (steps []EtcdStep, err error) {
	files, err := host.ReadFiles(ctx, k.shell, layout.EtcdManifest)
	if err != nil || files[0] == nil {
		return nil, err
	}
	pod, err := settings.ReadPod(layout.Etcd, files[0])
	if err != nil {
		return nil, err
	}
	image, target, err := k.EtcdImage(ctx)
	if image == "" {
		return nil, err
	}
	running := upgrade.Oldest(pod.Tag())
	if running == nil {
		return nil, fmt.Errorf("the tag of %s is no version", pod.Image)
	}
	for from := running; from.Minor() < target.Minor(); from = from.WithMinor(from.Minor() + 1).WithPatch(0) {
		if to := StepBefore(from, target); to != nil {
			steps = append(steps, EtcdStep{from, to, from == running, path.Dir(image) + "/" + layout.Etcd + ":" + to.String() + "-0", files[0]})
		}
	}
	return steps, nil
}

func (q *hostInquiry) lookAtEtcd(ctx context.Context, k *Kubeadm, m machine) {
	steps, err := k.EtcdSteps(ctx)
	if err != nil {
		q.block(Etcd, q.host.Name, "nobody can tell whether etcd needs a step of its own: "+err.Error(), "mend "+layout.EtcdManifest)
	}
	for _, step := range steps {
		need := fmt.Sprintf("etcd must be at %s before it goes to 3.%d", step.To, step.To.Minor()+1)
		failures, err := pull(ctx, k, m, fmt.Sprintf(`{"etcd": {"local": {"imageTag": "%s-0"}}}`, step.To))
		for _, failure := range failures {
			if strings.Contains(failure, step.Image) {
				err = errors.New(failure)
			}
		}
		if err != nil {
			q.block(Etcd, q.host.Name, fmt.Sprintf("%s, and that image cannot be had: %v", need, err),
				fmt.Sprintf("put %s into the registry or onto the host; any later patch release serves under that name", step.Image))
		} else {
			q.warn(Etcd, q.host.Name, need, "none is needed: orchd takes that step, one member at a time")
		}
	}
}
