package verdict

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
)

// A Kubeadm is one release's on a host, installed or fetched. As a Runner it gives scripts that release's programs.
type Kubeadm struct {
	shell   host.Runner
	release host.KubeRelease
	// config is the cluster's, at this version.
	config []byte
}

// OpenKubeadm fails unless the host can run kubeadm at the version. configuration is kubeadm's ClusterConfiguration.
func OpenKubeadm(ctx context.Context, shell host.Runner, version, configuration string) (*Kubeadm, error) {
	k := &Kubeadm{shell: shell, release: host.KubeRelease{Version: version}}
	found, err := host.Execute(ctx, k, ssh.Command{Script: "kubeadm version -o short"})
	if err == nil && !upgrade.Reached(upgrade.Oldest(found), upgrade.Oldest(version)) {
		err = errors.New("it is missing, or its file system is mounted noexec")
	}
	if err != nil {
		return nil, fmt.Errorf("%s/kubeadm cannot be run: %w", k.release.Folder(), err)
	}
	if k.config, err = yaml.YAMLToJSON([]byte(configuration)); err == nil {
		k.config, err = k.configWith(fmt.Sprintf(`{"kubernetesVersion": "v%s"}`, version))
	}
	return k, err
}

// Run runs a script.
func (k *Kubeadm) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	cmd.Script = "PATH=" + ssh.Quote(k.release.Folder()) + ":$PATH\n" + layout.SearchPath + cmd.Script
	return k.shell.Run(ctx, cmd)
}

func (k *Kubeadm) configWith(patch string) ([]byte, error) {
	return jsonpatch.MergePatch(k.config, []byte(patch))
}

// call runs kubeadm with arguments that are constants, and with a configuration. The same failure reads the same on every host.
func (k *Kubeadm) call(ctx context.Context, arguments string, config []byte) (ssh.Result, error) {
	return k.Run(ctx, ssh.Command{Script: "kubeadm " + arguments + " --config /dev/stdin", Stdin: string(config)})
}

// images lists those that the release needs. It fails if kubeadm does not take the cluster's configuration.
func (k *Kubeadm) images(ctx context.Context) ([]string, error) {
	result, err := k.call(ctx, "config images list", k.config)
	if err == nil && result.Status != 0 {
		err = errors.New(complaint(result.Stderr))
	}
	return strings.Fields(result.Stdout), err
}

// A check is one of kubeadm's own that has not passed.
type check struct {
	name, text string
	fatal      bool
}

var failedCheck = regexp.MustCompile(`\[(ERROR|WARNING) (\S+)\]: (.*)`)

// preflight runs the checks of `kubeadm init`, most of which must fail on a Node. With pull, none is fatal, and it pulls the images that the host lacks.
// The checks of an upgrade would do neither before the cluster has the version before this one.
func (k *Kubeadm) preflight(ctx context.Context, machine machine, pull bool, patch string) (checks []check, err error) {
	cluster, err := k.configWith(patch)
	if err == nil {
		// Without certificates kubeadm does not look for an external CA, and without etcd it dials none.
		cluster, err = jsonpatch.MergePatch(cluster, []byte(`{"certificatesDir": "/nonexistent", "etcd": {"external": null}}`))
	}
	var about struct{ APIVersion string }
	if err = errors.Join(err, json.Unmarshal(cluster, &about)); err != nil {
		return nil, err
	}
	policy, arguments := "Never", "init phase preflight"
	if pull {
		policy, arguments = "IfNotPresent", arguments+" --ignore-preflight-errors=all"
	}
	node := fmt.Sprintf(`{"apiVersion": %q, "kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": %q},
"nodeRegistration": {"name": "orchd", "criSocket": %q, "imagePullPolicy": %q}}`, about.APIVersion, machine.address, machine.socket, policy)
	result, err := k.call(ctx, arguments, fmt.Appendf(cluster, "\n---\n%s\n", node))
	for _, match := range failedCheck.FindAllStringSubmatch(host.Output(result), -1) {
		checks = append(checks, check{match[2], match[3], match[1] == "ERROR"})
	}
	if err == nil && result.Status != 0 && (pull || len(checks) == 0) {
		err = errors.New(complaint(result.Stderr))
	}
	return checks, err
}

var (
	noise     = regexp.MustCompile(`^([IW]\d{4} |To see the stack trace|Flag --\S+ has been deprecated)`)
	logPrefix = regexp.MustCompile(`^[EF]\d{4} [^\]]*\] ("command failed" err=)?`)
)

// complaint returns the first line with which a program has refused something.
func complaint(output string) string {
	first := ""
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || noise.MatchString(line):
		case strings.HasPrefix(line, "Error: ") || logPrefix.MatchString(line):
			return strings.TrimPrefix(logPrefix.ReplaceAllString(line, ""), "Error: ")
		case first == "":
			first = line
		}
	}
	return first
}
