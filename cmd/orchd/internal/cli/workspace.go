package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/discover"
	"orchd/engine/pillar"
	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/kube"
	"orchd/modules/ssh"
	"orchd/states"
	"orchd/states/site"
)

// A workspace is the config, and the means to reach what it describes. Opening one contacts nothing.
type workspace struct {
	*app
	config *config.Config
	store  store.Store
	// kube is nil without a cluster. It and site are nil until connect.
	kube    *kube.Client
	site    *site.Site
	catalog *state.Catalog
	cluster store.Cluster
}

func (a *app) openWorkspace() (*workspace, error) {
	cfg, err := config.Load(a.configPath)
	if err != nil {
		a.anyFileMayHoldSecrets = true
		return nil, err
	}
	a.audience.settings = cfg.Notify
	options := cfg.PillarOptions()
	a.secretKeys, a.secretFiles = options.Secrets, slices.Concat(options.Files, []string{absolute(cfg.File)})
	return &workspace{app: a, config: cfg, store: store.Store{Dir: string(cfg.StateDir)}, catalog: states.Catalog(nil)}, nil
}

// connect reads the kubeconfig and makes the clients. They dial when they are first used.
func (w *workspace) connect(ctx context.Context) (err error) {
	w.cluster = store.Cluster{Config: absolute(w.config.File)}
	if !w.config.Kubernetes.Disabled {
		options := kube.Options{
			Kubeconfig: cmp.Or(w.kubeconfig, string(w.config.Kubernetes.Kubeconfig)),
			Context:    cmp.Or(w.kubeContext, w.config.Kubernetes.Context),
		}
		if w.kube, err = kube.Connect(options); err != nil {
			return err
		}
		w.cluster.ID, w.cluster.Kubeconfig, w.cluster.Context = w.kube.ClusterID(), absolute(w.kubeconfig), w.kubeContext
	}
	etcd := w.config.Etcd
	w.site = site.New(site.Options{
		SSH:           ssh.Options{Login: w.config.Login(), Prompt: w.secretPrompt(ctx), Warn: w.warn},
		Targets:       w.config.Targets(),
		Kube:          w.kube,
		Etcd:          site.ExternalEtcd{Endpoints: etcd.Endpoints, CAFile: string(etcd.CAFile), CertFile: string(etcd.CertFile), KeyFile: string(etcd.KeyFile)},
		StateDir:      w.store.Dir,
		RebootCommand: w.config.RebootNeeded.Command,
	})
	w.catalog = states.Catalog(w.site)
	w.addAPIServers(discover.Offline(w.configuredHosts()))
	return nil
}

// addAPIServers names the control planes to the client, in case the kubeconfig's server is down from the start.
func (w *workspace) addAPIServers(hosts []*state.Host) {
	var addresses []string
	for _, host := range hosts {
		if host.HasRole(state.RoleControlPlane) {
			addresses = append(addresses, host.Address)
		}
	}
	if w.kube != nil {
		w.kube.AddAPIServers(addresses...)
	}
}

func (w *workspace) close() {
	if w.site != nil {
		w.site.Close()
	}
}

func (w *workspace) configuredHosts() []state.Host {
	var hosts []state.Host
	for _, name := range slices.Sorted(maps.Keys(w.config.Hosts)) {
		host := w.config.Hosts[name]
		hosts = append(hosts, state.Host{Name: name, Address: string(host.Address), Roles: host.Roles, Labels: host.Labels, Zone: host.Zone})
	}
	return hosts
}

// loadPillar merges the pillar, and from then on masks its secrets.
func (w *workspace) loadPillar(ctx context.Context, options pillar.Options) (*pillar.Snapshot, error) {
	snapshot, err := pillar.Load(ctx, options)
	if errors.Is(err, pillar.ErrUnavailable) && !errors.Is(err, pillar.ErrReplyTooLarge) {
		return nil, withCode(exitRefused, err)
	}
	if err != nil {
		return nil, err
	}
	w.masker = snapshot.Masker()
	snapshot.Warnings = append(snapshot.Warnings, nearMisses(snapshot.Data)...)
	return snapshot, nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}
