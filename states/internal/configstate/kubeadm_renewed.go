package configstate

import (
	"cmp"
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeadmRenewedKind(s *site.Site) kit.Kind {
	advised := new(sync.Once)
	return kit.Kind{
		Name:   "kubeadm.renewed",
		Doc:    "Has kubeadm renew a control plane's certificates that are due, and add names to the API server's. It restarts nothing.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts,
		Needs:  []kube.Permission{kube.KubeadmPublication.To("get")},
		New:    func() state.State { return &renewed{site: s, advised: advised} },
	}
}

type renewed struct {
	Renewal `yaml:",inline"`

	site    *site.Site
	advised *sync.Once // of the kubeconfig, for all hosts
}

const dueKey = "due"

//go:embed renew.sh
var renewScript string

// scratchPKI is where renew.sh has kubeadm issue a certificate with more names.
const scratchPKI = layout.ConfigDir + "/tmp/orchd-pki"

func (r *renewed) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	_, due, err := r.look(ctx, r.site.SSH(call.Host))
	if err == nil && len(due) == 0 {
		return kit.Satisfied("no certificate is due")
	}
	names := namesOf(due)
	return state.Verdict{Note: "would renew " + strings.Join(names, ", "), Memo: state.Memo{dueKey: strings.Join(names, " ")}}, err
}

// Apply may renew a certificate twice after a crash, which does no harm.
func (r *renewed) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	runner := r.site.SSH(call.Host)
	due, err := kubeadm.Certificates(ctx, runner)
	if err != nil {
		return state.Outcome{}, err
	}
	due = slices.DeleteFunc(due, func(c kubeadm.Certificate) bool { return !slices.Contains(strings.Fields(call.Memo[dueKey]), c.Name) })
	cmd, err := r.command(ctx, call.Host, due)
	if err != nil {
		return state.Outcome{}, err
	}
	// A rollback must know of each file what it was, and what the run left.
	if err := keep(ctx, hoststate.Keeper(call).File(runner), due); err != nil {
		return state.Outcome{}, err
	}
	output, renewal := host.Execute(ctx, runner, cmd)
	if err := keep(ctx, hoststate.Keeper(call).File(runner), due); err != nil || renewal != nil {
		return state.Outcome{Output: output}, fmt.Errorf("renewing: %w", cmp.Or(renewal, err))
	}
	r.advise(call, due)
	return state.Outcome{Changed: true, Note: "renewed " + strings.Join(namesOf(due), ", "), Output: output}, nil
}

func (r *renewed) command(ctx context.Context, h *state.Host, due []kubeadm.Certificate) (cmd ssh.Command, err error) {
	client, err := r.site.Kube()
	if err != nil {
		return cmd, err
	}
	text, err := client.Published(ctx, kube.KubeadmPublication)
	if err != nil {
		return cmd, err
	}
	manifests, err := upgrade.PresentManifests(ctx, r.site.SSH(h))
	if err != nil {
		return cmd, err
	}
	forNode := func(text string) (string, error) {
		config, err := upgrade.ParseConfig(text)
		if err != nil {
			return "", err
		}
		return config.ForNode(h.Name, manifests)
	}
	cmd = ssh.Command{Script: layout.SearchPath + renewScript, Env: map[string]string{"ORCHD_NAMES": strings.Join(namesOf(due), " "), "ORCHD_SCRATCH": scratchPKI}}
	if cmd.Stdin, err = forNode(text); err != nil {
		return cmd, err
	}
	for _, c := range due {
		if len(r.newNames(c)) == 0 {
			continue
		}
		cmd.Env["ORCHD_PKI"] = path.Dir(c.Path)
		if text, _, err = settings.WithNames(text, slices.Concat(c.Hosts(), r.SANs), scratchPKI); err == nil {
			cmd.Env["ORCHD_WIDER"], err = forNode(text)
		}
	}
	return cmd, err
}

func keep(ctx context.Context, keeper host.Runner, certificates []kubeadm.Certificate) error {
	for _, c := range certificates {
		files := []string{c.Path}
		if path.Ext(c.Path) == ".crt" {
			files = append(files, keyOf(c.Path))
		}
		for _, file := range files {
			if _, err := host.Execute(ctx, keeper, ssh.Command{Script: ":", Env: map[string]string{"ORCHD_PATH": file, "ORCHD_SUM": "unknown"}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// advise warns if the kubeconfig in use is a copy of one that was renewed, on this control plane or another.
func (r *renewed) advise(call *state.Call, renewed []kubeadm.Certificate) {
	client, err := r.site.Kube()
	if err != nil {
		return
	}
	inUse := client.ClientCertificate()
	for _, c := range renewed {
		if inUse != nil && inUse.Subject.String() == c.X509.Subject.String() && path.Ext(c.Path) == ".conf" {
			r.advised.Do(func() {
				call.Warn("the kubeconfig in use is a copy of %s, and has gone stale: it still expires on %s; get the new one with `ssh %s sudo cat %[1]s`",
					c.Path, inUse.NotAfter.UTC().Format(time.DateOnly), call.Host.Name)
			})
		}
	}
}
