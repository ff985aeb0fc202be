package backupstate

import (
	"bytes"
	"context"
	"crypto/tls"
	_ "embed" // For the shell text.
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/internal/settings"
)

//go:embed files.sh
var filesScript string

// A File is one of a host.
type File struct {
	Mode    fs.FileMode
	Content []byte
}

// Files are by their paths.
type Files map[string]File

func itemOf(name string, mode fs.FileMode, content []byte) item {
	return item{name, mode, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}
}

func (f Files) items(host string) (items []item) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		items = append(items, itemOf(path.Join("hosts", host, name), f[name].Mode, f[name].Content))
	}
	return items
}

// read adds files, and all that is in folders. What is missing is passed over.
func (f Files) read(ctx context.Context, r host.Runner, warn func(large string), paths ...string) error {
	const outputLimit = 64 << 20
	script := filesScript
	for _, name := range paths {
		script += "save " + ssh.Quote(name) + " || exit\n"
	}
	result, err := r.Run(ctx, ssh.Command{Script: script, OutputLimit: outputLimit})
	if err == nil && result.Status != 0 {
		err = &host.ExitError{Result: ssh.Result{Status: result.Status, Stderr: result.Stderr}} // the output holds keys
	}
	if err != nil {
		return err
	}
	for line := range strings.Lines(result.Stdout) {
		var mode fs.FileMode
		var words [2]string
		if _, err := fmt.Sscanf(line, "%o %s %s", &mode, &words[0], &words[1]); err != nil {
			return errors.New("its files are more than a backup takes")
		}
		name, nameErr := base64.StdEncoding.DecodeString(words[0])
		if words[1] == "large" {
			warn(string(name))
			continue
		}
		content, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(words[1], ":"))
		if err := errors.Join(nameErr, err); err != nil {
			return err
		}
		f[string(name)] = File{mode, content}
	}
	return nil
}

// vitalFlags name the API server's files without which the snapshot is of no use.
var vitalFlags = []string{"service-account-signing-key-file", "encryption-provider-config", "client-ca-file"}

// ReadHost reads kubeadm's folder, the kubelet's settings, and the files outside it that the API server's flags name.
func ReadHost(ctx context.Context, r host.Runner, call *state.Call, h *state.Host) (Files, error) {
	files := Files{}
	warn := func(large string) {
		call.Warn("%s on %s is left out of the backup: it is larger than 1 MiB", large, h.Name)
	}
	if err := files.read(ctx, r, warn, layout.ConfigDir, layout.KubeletConfig, layout.KubeletFlags, layout.KubeletInstanceConfig); err != nil || !h.HasRole(state.RoleControlPlane) {
		return files, err
	}
	named, err := namedFiles(files[layout.APIServerManifest].Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", layout.APIServerManifest, err)
	}
	pki := layout.PKIDir
	if served := named["tls-cert-file"]; path.Base(served) == "apiserver.crt" {
		pki = path.Dir(served) // kubeadm's certificatesDir
	}
	outside := slices.DeleteFunc(append(slices.Sorted(maps.Values(named)), pki), func(name string) bool { return layout.Overlaps(name, layout.ConfigDir) })
	if len(outside) > 0 {
		if err := files.read(ctx, r, warn, outside...); err != nil {
			return nil, err
		}
	}
	for _, flag := range vitalFlags {
		if name := named[flag]; name != "" && len(files[name].Content) == 0 {
			return nil, fmt.Errorf("%s, which its API server has as --%s, cannot be read", name, flag)
		}
	}
	return files, files.checkCAs(call, pki)
}

// namedFiles maps the API server's flags that name something to read to its path on the host.
func namedFiles(manifest []byte) (map[string]string, error) {
	var pod corev1.Pod
	flags, err := kubeadm.PodFlags(manifest)
	if err := errors.Join(err, yaml.Unmarshal(manifest, &pod)); err != nil || len(pod.Spec.Containers) == 0 {
		return nil, errors.Join(errors.New("it is missing or damaged"), err)
	}
	named := map[string]string{}
	for flag, value := range flags {
		isFile := slices.ContainsFunc([]string{"file", "-config", "-key", "-certificate", "-authority"}, func(end string) bool { return strings.HasSuffix(flag, end) })
		if isFile && path.IsAbs(value) && flag != "log-file" {
			named[flag] = settings.OnHost(&pod, path.Clean(value))
		}
	}
	return named, nil
}

func (f Files) checkCAs(call *state.Call, pki string) error {
	root := pki + "/ca.crt"
	if f[root].Content == nil {
		return fmt.Errorf("it has no %s", root)
	}
	for _, ca := range []string{root, pki + "/etcd/ca.crt", pki + "/front-proxy-ca.crt"} {
		key := strings.TrimSuffix(ca, ".crt") + ".key"
		switch _, err := tls.X509KeyPair(f[ca].Content, f[key].Content); {
		case f[key].Content == nil && ca == root:
			call.Warn("the backup lacks the key of the cluster's CA, which is kept elsewhere; a restore on rebuilt hosts needs that too")
		case f[key].Content != nil && err != nil:
			return fmt.Errorf("%s is not the key of %s: %w", key, ca, err)
		}
	}
	return nil
}
