package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// A workspace is all that one call has: the config, and the means to reach what it describes.
type workspace struct {
	Runner
	config *config.Config
	store  store.Store
	// kube is nil without a cluster. It and site are nil until connect.
	kube    *kube.Client
	site    *site.Site
	catalog *state.Catalog
	cluster store.Cluster
	// masker is nil until the pillar is known.
	masker *pillar.Masker
	warned []string

	// overtaken is why the lock was no longer this call's when it came to give it back.
	overtaken error

	// These are only for calls that work on a run.
	front     Frontend
	notifiers *notifiers
	outcome   Outcome
}

// loadConfig contacts nothing. It drops the clients of an earlier config.
func (w *workspace) loadConfig() (err error) {
	w.close()
	if w.config, err = config.Load(w.ConfigFile); err != nil {
		return err
	}
	w.store, w.catalog = store.Store{Dir: string(w.config.StateDir)}, states.Catalog(nil)
	return nil
}

func (w *workspace) warn(message string) { w.Log.Warn().Msg(w.masker.Mask(message)) }

// warnOnce is for what a call may come across several times.
func (w *workspace) warnOnce(message string) {
	if !slices.Contains(w.warned, message) {
		w.warned = append(slices.Clip(w.warned), message)
		w.warn(message)
	}
}

func (w *workspace) inform(message string) { w.Log.Info().Msg(w.masker.Mask(message)) }

// connect reads the kubeconfig and makes the clients. They dial when they are first used.
func (w *workspace) connect(ctx context.Context) (err error) {
	w.close()
	for _, warning := range w.config.Warnings {
		w.warnOnce(warning)
	}
	w.cluster = store.Cluster{Config: absolute(w.config.File)}
	if !w.config.Kubernetes.Disabled {
		options := kube.Options{
			Kubeconfig: cmp.Or(w.Kubeconfig, string(w.config.Kubernetes.Kubeconfig)),
			Context:    cmp.Or(w.KubeContext, w.config.Kubernetes.Context),
		}
		if w.kube, err = kube.Connect(options); err != nil {
			return err
		}
		w.cluster.ID, w.cluster.Kubeconfig, w.cluster.Context = w.kube.ClusterID(), absolute(w.Kubeconfig), w.KubeContext
	}
	w.openSite(ctx)
	return nil
}

// connectOverSSH stands in for a connect that has failed, where the work needs no API.
func (w *workspace) connectOverSSH(ctx context.Context, cause error) {
	w.warn(fmt.Sprintf("going on over SSH alone: %v", cause))
	w.openSite(ctx)
}

func (w *workspace) openSite(ctx context.Context) {
	var prompt func(string) (string, error)
	if w.AskSecret != nil {
		prompt = func(question string) (string, error) { return w.AskSecret(ctx, question) }
	}
	etcd := w.config.Etcd
	w.site = site.New(site.Options{
		SSH:           ssh.Options{Login: w.config.Login(), Prompt: prompt, Warn: w.warn},
		Targets:       w.config.Targets(),
		Kube:          w.kube,
		Etcd:          site.ExternalEtcd{Endpoints: etcd.Endpoints, CAFile: string(etcd.CAFile), CertFile: string(etcd.CertFile), KeyFile: string(etcd.KeyFile)},
		StateDir:      w.store.Dir,
		Backups:       w.backups(),
		RebootCommand: w.config.RebootNeeded.Command,
	})
	w.catalog = states.Catalog(w.site)
	w.addAPIServers(discover.Offline(w.configuredHosts()))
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
	w.site, w.kube = nil, nil
}

func (w *workspace) configuredHosts() []state.Host {
	var hosts []state.Host
	for _, name := range slices.Sorted(maps.Keys(w.config.Hosts)) {
		host := w.config.Hosts[name]
		hosts = append(hosts, state.Host{Name: name, Address: string(host.Address), Roles: host.Roles, Labels: host.Labels, Zone: host.Zone})
	}
	return hosts
}

// loadPillar merges the pillar, and from then on masks its secrets. It caches no reply that a roll would refuse.
func (w *workspace) loadPillar(ctx context.Context, options pillar.Options) (*pillar.Snapshot, error) {
	later := options.CacheLater
	options.CacheLater = true
	snapshot, err := pillar.Load(ctx, options)
	if errors.Is(err, pillar.ErrUnavailable) && !errors.Is(err, pillar.ErrReplyTooLarge) {
		return nil, withKind(Refused, err)
	}
	if err != nil {
		return nil, err
	}
	w.masker = snapshot.Masker()
	if options.API != nil && !isFit(snapshot, w.catalog) {
		snapshot.Reject("the pillar has a fault that `orchd plan update` names")
	}
	if !later {
		snapshot.Cache()
	}
	snapshot.Warnings = append(snapshot.Warnings, nearMisses(snapshot.Data)...)
	return snapshot, nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}
