package verdict

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

//go:embed image.sh
var imageScript string

// The statuses of image.sh.
const (
	noTool   = 3
	noAnswer = 4
)

var needsLogin = regexp.MustCompile(`(?i)authoriz|authentic|credentials|denied|forbidden`)

const imageRemedy = "let the host reach its registry, or load the image there, as with `ctr -n k8s.io images import FILE`"

// pullControlPlane returns kubeadm's complaints, each of which names an image.
func (q *hostInquiry) pullControlPlane(ctx context.Context, k *Kubeadm, m machine) []string {
	failures, err := pull(ctx, k, m, "{}")
	if !q.host.HasRole(state.RoleEtcd) { // It is external, though the checks were told otherwise.
		failures = slices.DeleteFunc(failures, func(failure string) bool { return strings.Contains(failure, "/"+layout.Etcd+":") })
	}
	if err != nil {
		q.block(Images, q.host.Name, fmt.Sprintf("the images of %s cannot be pulled: %v", k.release.Version, err), imageRemedy)
	}
	for _, failure := range failures {
		q.add(finding{Images, !q.kubeadmIgnores("ImagePull"), failure, imageRemedy}, q.host.Name)
	}
	return failures
}

func pull(ctx context.Context, k *Kubeadm, m machine, patch string) (failures []string, err error) {
	checks, err := k.preflight(ctx, m, true, patch)
	for _, c := range checks {
		if c.name == "ImagePull" {
			failures = append(failures, shortened(c.text))
		}
	}
	return failures, err
}

// shortened keeps the subject and the cause of an error that has been wrapped many times.
func shortened(text string) string {
	const kept = 2
	parts := strings.Split(text, ": ")
	if len(parts) > kept+1 {
		parts = slices.Delete(parts, 1, len(parts)-kept)
	}
	return strings.Join(parts, ": ")
}

// pullAddons is for a worker, on which kubeadm would pull a control plane's images too.
func (q *hostInquiry) pullAddons(ctx context.Context, images []string, m machine) {
	for _, image := range images {
		name, _, _ := strings.Cut(path.Base(image), ":")
		if name != kubeProxy && name != coreDNS || slices.Contains(q.absent, name) {
			continue
		}
		result, err := q.shell.Run(ctx, imageCommand(m, "pull", image))
		switch {
		case err != nil:
			q.block(Images, q.host.Name, fmt.Sprintf("%s cannot be pulled: %v", image, err), imageRemedy)
		case result.Status == noTool:
			q.warn(Images, q.host.Name, "without crictl nobody can tell whether its images can be pulled", "install cri-tools")
		case result.Status != 0:
			// The kubelet may have logins that neither tool has.
			text := fmt.Sprintf("%s cannot be pulled: %s", image, shortened(strings.TrimSpace(result.Stdout)))
			q.add(finding{Images, !needsLogin.MatchString(result.Stdout), text, imageRemedy}, q.host.Name)
		}
	}
}

func imageCommand(m machine, verb, image string, arguments ...string) ssh.Command {
	return ssh.Command{
		Script: layout.SearchPath + imageScript + verb + " " + quoted(arguments),
		Env:    map[string]string{"ORCHD_SOCKET": strings.TrimPrefix(m.socket, "unix://"), "ORCHD_IMAGE": image},
	}
}

func quoted(words []string) string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = ssh.Quote(word)
	}
	return strings.Join(all, " ")
}
