// Package kube is orchd's client for the Kubernetes API: Nodes and orchd's hold on them, drains,
// health and the cluster lock. It keeps working while any one API server is down.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The auth-provider entries that kubectl takes.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// requestTimeout bounds one request, with every server that it is tried on.
const requestTimeout = time.Minute

// ErrNotFound says that the cluster has no Node of that name.
var ErrNotFound = errors.New("no such Node")

// Options choose a cluster. Empty fields have kubectl's defaults.
type Options struct {
	Kubeconfig, Context string
}

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config  *rest.Config
	servers *failover
	api     kubernetes.Interface
	// leases has no rate limit, so that busy drains cannot starve the lock.
	leases coordinationclient.LeaseInterface
	// lock is nil except between FenceWrites and Release.
	lock *atomic.Pointer[Lease]
	// ledgerWrites spares writers the conflicts with each other.
	ledgerWrites sync.Mutex
	timing       timing
	daemons      daemonCache
	marks        marks
	cache        cache
	// criticals is shared by all drains.
	criticals criticalEvictions
	// evictions holds a place for each one that is under way.
	evictions *semaphore.Weighted
	// beforeReboot maps a Node's name to the Hold of RecordReboot, for Nodes that carry none.
	beforeReboot sync.Map
	// baselines maps a Node's name to the Baseline of this Client's run.
	baselines sync.Map
}

var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Connect reads the kubeconfig. It contacts nothing.
func Connect(options Options) (*Client, error) {
	silenceKlog()
	config, err := loadConfig(options)
	if err != nil {
		return nil, err
	}
	client, err := newClient(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	return client, nil
}

// ConnectThrough takes the text of a kubeconfig, and reaches another server than it names by way of a tunnel. It contacts nothing.
func ConnectThrough(kubeconfig []byte, server string, tunnel Dialer) (*Client, error) {
	silenceKlog()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	// It comes from a host, which must not choose a program to run here.
	config.ExecProvider, config.AuthProvider, config.Proxy, config.Host = nil, nil, nil, server
	config.Dial = func(ctx context.Context, _, address string) (net.Conn, error) { return tunnel(ctx, address) }
	return newClient(withDefaults(config))
}

func loadConfig(options Options) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	rules.MigrationRules = nil // they copy files about
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a cluster: pass --kubeconfig or set KUBECONFIG; " +
			"for plain SSH hosts, put `kubernetes: false` in the config")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return withDefaults(config), nil
}

func withDefaults(config *rest.Config) *rest.Config {
	config.UserAgent = "orchd"
	config.QPS, config.Burst = requestsPerSecond, requestsPerSecond
	config.ContentType = runtime.ContentTypeJSON
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.WarningHandler = rest.NoWarnings{}
	return config
}

func newClient(config *rest.Config) (*Client, error) {
	servers, err := newFailover(config)
	if err != nil {
		return nil, err
	}
	authenticated, err := rest.HTTPWrappersForConfig(config, servers)
	if err != nil {
		return nil, err
	}
	lock := new(atomic.Pointer[Lease])
	bounded := newLimitedTransport(fencedTransport{authenticated, lock})
	api, err := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: bounded, Timeout: requestTimeout})
	if err != nil {
		return nil, err
	}
	unlimited := rest.CopyConfig(config)
	unlimited.QPS = -1
	coordination, err := coordinationclient.NewForConfigAndClient(unlimited, &http.Client{Transport: authenticated, Timeout: requestTimeout})
	if err != nil {
		return nil, err
	}
	leases := coordination.Leases(leaseNamespace)
	return &Client{
		config: config, servers: servers, api: api, leases: leases, lock: lock, timing: defaultTiming, evictions: semaphore.NewWeighted(parallelEvictions),
	}, nil
}

// API is for what is no job of this package's. Its calls fail over, and are not tried again.
func (c *Client) API() kubernetes.Interface { return c.api }

// Server is the URL that the kubeconfig names.
func (c *Client) Server() string { return c.config.Host }
