package debian

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

// KubeletConfig is there on a host that is part of a cluster.
const KubeletConfig = "/etc/kubernetes/kubelet.conf"

// Membership is the part of the Surroundings through which a host joins.
type Membership interface {
	CreateToken(token string) error
	DeleteToken(id string) error
	// Join takes kubeadm's JoinConfiguration.
	Join(ctx context.Context, configuration string) error
}

var bootstrapToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

// Has reports whether the file exists.
func (h *Host) Has(name string) bool {
	_, err := h.files.Stat(name)
	return err == nil
}

// PutManifest writes a static pod, and remembers it for kubeadm's dry run.
func (h *Host) PutManifest(file, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.manifests[file] = text
	h.Put("/etc/kubernetes/manifests/"+file, text, 0o600)
}

// rehearse writes all the manifests, whatever the phase and the configuration.
func (h *Host) rehearse(p *shell.Process) error {
	return h.locked(p, func(*strings.Builder) error {
		for file, text := range h.manifests {
			h.Put(p.Env["KUBEADM_INIT_DRYRUN_DIR"]+"/"+file, text, 0o600)
		}
		return nil
	})
}

func (h *Host) printVersion(p *shell.Process, prefix, name string) error {
	return h.locked(p, func(out *strings.Builder) error {
		version, _, _ := strings.Cut(h.packages[name].installed, "-")
		out.WriteString(prefix + "v" + version + "\n")
		return nil
	})
}

func (h *Host) kubelet(p *shell.Process, args []string) error {
	if !slices.Equal(args, []string{"--version"}) {
		return errors.New("only --version is simulated")
	}
	return h.printVersion(p, "Kubernetes ", kubelet)
}

func (h *Host) kubeadm(p *shell.Process, args []string) error {
	flags, words, err := shell.Parse(args, "o|output= f|force dry-run skip-phases= cri-socket= kubeconfig= config=")
	command := strings.Join(words, " ")
	switch {
	case err != nil:
		return err
	case command == "version":
		return h.printVersion(p, "", "kubeadm")
	case p.UID != 0:
		return errNotRoot
	case strings.HasPrefix(command, "init phase ") && flags.Has("dry-run"):
		return h.rehearse(p)
	case command == "reset":
		return h.reset(p)
	case len(words) == 3 && strings.HasPrefix(command, "token delete "):
		return h.surroundings.DeleteToken(words[2])
	case command != "token create" && command != "join" || !flags.Has("config"):
		return errors.New("only version, reset, token delete, init phase --dry-run, and with --config token create and join are simulated")
	}
	configuration, err := p.FS().ReadFile(p.Abs(flags["config"]))
	if err != nil {
		return err
	}
	if command != "join" {
		return h.surroundings.CreateToken(bootstrapToken.FindString(configuration))
	}
	return h.join(p, configuration)
}

func (h *Host) join(p *shell.Process, configuration string) error {
	if h.Has(KubeletConfig) {
		return errors.New(KubeletConfig + " already exists")
	}
	h.Put(KubeletConfig, "kind: Config\n", 0o600)
	if err := h.surroundings.Join(p.Context(), configuration); err != nil {
		return err
	}
	return h.systemctl(p, []string{"start", kubelet})
}

func (h *Host) reset(p *shell.Process) error {
	for _, name := range []string{"/etc/kubernetes/manifests", "/etc/kubernetes/pki", KubeletConfig} {
		_ = h.files.Remove(name, true) // It may be missing.
	}
	h.surroundings.Reset()
	return h.systemctl(p, []string{"stop", kubelet})
}
