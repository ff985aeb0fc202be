package rescuestate

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueRenewedKind(s *site.Site) kit.Kind {
	return onHost("rescue.renewed", "Renews a host's certificates, expired or not, gives its kubelet one that it rotates again, and restarts what has the old ones.",
		func() state.State { return &renewed{step{s, triage.Renew, "renew the certificates"}} })
}

type renewed struct{ step }

const kubeletPKI = "/var/lib/kubelet/pki/"

// renewScript leaves etcd running, which reads its certificates for each connection. A kubelet rotates only through a link.
const renewScript = `
place && keep "$ORCHD_LINK" && ln -sfn "$ORCHD_KUBELET" "$ORCHD_LINK" || exit
[ -n "$ORCHD_HALTED" ] || { kill_pods kube-apiserver kube-controller-manager kube-scheduler && systemctl reset-failed kubelet && systemctl restart kubelet; }
`

func (r *renewed) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	certificates, err := kubeadm.Certificates(ctx, r.site.SSH(call.Host))
	if err != nil {
		return state.Outcome{}, err
	}
	authorities, err := r.authorities(ctx, call)
	if err != nil {
		return state.Outcome{}, err
	}
	files := backupstate.Files{}
	for _, c := range certificates {
		if err := r.renew(ctx, call, authorities, c, files); err != nil {
			return state.Outcome{}, fmt.Errorf("%s: %w", c.Path, err)
		}
	}
	note := strings.TrimSuffix(fmt.Sprintf("renewed the kubelet's certificate and %d more", len(files)), " and 0 more")
	values := env{"ORCHD_LINK": kubeletPKI + triage.KubeletCertificate, "ORCHD_KUBELET": kubeletPKI + "kubelet-client-orchd-" + call.Run.ID + ".pem"}
	if err := r.renewKubelet(ctx, call, authorities[0], certificates, values["ORCHD_KUBELET"], files); err != nil {
		return state.Outcome{}, err
	}
	if gets(call.Host, triage.Halt) {
		values["ORCHD_HALTED"] = "yes"
	}
	served := call.Host.HasRole(state.RoleControlPlane) && r.healthy(ctx, call, layout.APIServer) == nil
	if _, err = r.run(ctx, call, renewScript, values, lines(files)); err == nil && served {
		// The next one must not go down before this one is back.
		err = kit.Await(ctx, call, patience, func(ctx context.Context) error { return r.healthy(ctx, call, layout.APIServer) })
	}
	return changed(note, err)
}

// authorities returns the CAs of the first control plane that has their keys, the cluster's own first.
func (r *renewed) authorities(ctx context.Context, call *state.Call) (all []triage.Authority, failures error) {
	for _, h := range call.Run.Hosts {
		if !h.HasRole(state.RoleControlPlane) || !h.Up || h.LoginError != "" {
			continue
		}
		pki := layout.PKIDir
		if server, _, err := triage.ReadPod(ctx, r.site.SSH(h), layout.APIServer); err == nil && path.Base(server.Path("client-ca-file")) == "ca.crt" {
			pki = path.Dir(server.Path("client-ca-file"))
		}
		var paths []string
		for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
			paths = append(paths, path.Join(pki, name+".crt"), path.Join(pki, name+".key"))
		}
		files, err := host.ReadFiles(ctx, r.site.SSH(h), paths...)
		for pair := range slices.Chunk(files, 2) {
			if authority, failure := triage.NewAuthority(pair[0], pair[1]); failure == nil {
				all = append(all, authority)
			} else if len(all) == 0 {
				err = failure
				break
			}
		}
		if len(all) > 0 {
			return all, nil
		}
		failures = errors.Join(failures, fmt.Errorf("the CA on %s: %w", h.Name, err))
	}
	return nil, errors.Join(errors.New("no control plane can sign"), failures)
}

func (r *renewed) renew(ctx context.Context, call *state.Call, authorities []triage.Authority, c kubeadm.Certificate, files backupstate.Files) error {
	if c.Name == "" || !call.Host.HasRole(state.RoleControlPlane) {
		return nil
	}
	i := slices.IndexFunc(authorities, func(a triage.Authority) bool { return a.Issued(c.X509) })
	if i < 0 && time.Now().After(c.Expires) {
		return state.Permanent(errors.New("it has expired, and no CA whose key is on a control plane has issued it"))
	} else if i < 0 {
		return nil
	}
	content, err := authorities[i].Renew(c.X509)
	if err == nil && strings.HasSuffix(c.Path, ".conf") {
		certificate := content
		content, err = r.editUser(ctx, call, c.Path, func(user *clientcmdapi.AuthInfo) { user.ClientCertificateData = certificate })
	}
	files[c.Path] = backupstate.File{Mode: 0o600, Content: content}
	return err
}

func (r *renewed) renewKubelet(ctx context.Context, call *state.Call, ca triage.Authority, present []kubeadm.Certificate, file string, files backupstate.Files) error {
	name := "system:node:" + call.Host.Facts[triage.NodeFact]
	// A host must not choose whose certificate it gets.
	isForged := func(c kubeadm.Certificate) bool { return triage.IsKubeletClient(c) && !ca.Issued(c.X509) }
	if call.Host.Facts[triage.NodeFact] != call.Host.Name && slices.ContainsFunc(present, isForged) {
		return state.Permanent(fmt.Errorf("its kubelet calls itself %s, in a certificate that the cluster's CA has not issued", name))
	}
	certificate, key, err := ca.NewClient(pkix.Name{CommonName: name, Organization: []string{"system:nodes"}})
	if err != nil {
		return err
	}
	kubeconfig, err := r.editUser(ctx, call, layout.KubeletKubeconfig, func(user *clientcmdapi.AuthInfo) {
		*user = clientcmdapi.AuthInfo{ClientCertificate: kubeletPKI + triage.KubeletCertificate, ClientKey: kubeletPKI + triage.KubeletCertificate}
	})
	files[file] = backupstate.File{Mode: 0o600, Content: slices.Concat(certificate, key)}
	files[layout.KubeletKubeconfig] = backupstate.File{Mode: 0o600, Content: kubeconfig}
	return err
}

// editUser returns a kubeconfig of the host, with its one user edited.
func (r *renewed) editUser(ctx context.Context, call *state.Call, file string, edit func(*clientcmdapi.AuthInfo)) ([]byte, error) {
	files, err := host.ReadFiles(ctx, r.site.SSH(call.Host), file)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(files[0])
	if err != nil {
		return nil, err
	}
	if len(config.AuthInfos) != 1 {
		return nil, state.Permanent(fmt.Errorf("%s has %d users, where kubeadm writes one", file, len(config.AuthInfos)))
	}
	for _, user := range config.AuthInfos {
		edit(user)
	}
	return clientcmd.Write(*config)
}
