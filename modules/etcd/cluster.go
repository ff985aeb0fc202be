// Package etcd looks at an etcd cluster and changes its membership without costing it the quorum.
//
// Every call makes its own connections. A kept one would sit in gRPC's back-off just when
// a rebooted member is waited for.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

// callTimeout bounds one exchange with one member, connecting included.
const callTimeout = 5 * time.Second

// A DialFunc opens a TCP connection to host:port. The connection outlives ctx.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// Options say how to reach a cluster.
type Options struct {
	// Endpoints are the client URLs of first contact; the member list supplies the others.
	Endpoints []string
	// Dial reaches Endpoints.
	Dial DialFunc
	// Route says how to reach a member at its own client URLs.
	Route func(Member) DialFunc
	// TLS serves every URL that is not http://.
	TLS *tls.Config
}

// A Cluster is one etcd cluster. It holds no connection, and is safe for concurrent use.
type Cluster struct {
	options Options

	mu        sync.Mutex
	id        ID       // from the first answer; a host that was wiped may later answer for another cluster
	members   []Member // as last listed
	preferred string   // the URL that last confirmed the list
}

// New returns a Cluster. It does no I/O.
func New(options Options) *Cluster { return &Cluster{options: options} }

// TLSConfig makes a client's TLS settings from PEM. Without ca the system's roots are trusted,
// and without cert and key no certificate is shown.
func TLSConfig(ca, cert, key []byte) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("etcd's CA file holds no PEM certificate")
		}
	}
	if cert == nil && key == nil {
		return config, nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("etcd's client certificate and key: %w", err)
	}
	// The server would only say "bad certificate", or hang up.
	if expiry := pair.Leaf.NotAfter; time.Now().After(expiry) {
		return nil, fmt.Errorf("etcd's client certificate %s expired on %s; renew it (see `kubeadm certs renew`)",
			pair.Leaf.Subject.CommonName, expiry.Format(time.DateOnly))
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

type endpoint struct {
	url  string
	dial DialFunc
}

func (c *Cluster) endpointsOf(member Member) []endpoint {
	endpoints := make([]endpoint, len(member.ClientURLs))
	for i, url := range member.ClientURLs {
		endpoints[i] = endpoint{url, c.options.Route(member)}
	}
	return endpoints
}

// endpoints returns every place that may know the member list, the likeliest first.
func (c *Cluster) endpoints() []endpoint {
	c.mu.Lock()
	members, preferred := c.members, c.preferred
	c.mu.Unlock()

	var all []endpoint
	for _, member := range members {
		if member.canServe() == nil {
			all = append(all, c.endpointsOf(member)...)
		}
	}
	index := func(url string) int { return slices.IndexFunc(all, func(e endpoint) bool { return e.url == url }) }
	for _, url := range c.options.Endpoints {
		if index(url) < 0 {
			all = append(all, endpoint{url, c.options.Dial})
		}
	}
	if i := index(preferred); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	return all
}

// recognize fails unless id is that of the cluster which answered first.
func (c *Cluster) recognize(id ID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id == 0 {
		c.id = id
	}
	if c.id != id {
		return otherCluster{id, c.id}
	}
	return nil
}

type otherCluster struct{ found, wanted ID }

func (e otherCluster) Error() string {
	return fmt.Sprintf("it belongs to cluster %s, not %s", e.found, e.wanted)
}

// IsOtherCluster reports whether an error says that a member of another cluster has answered.
func IsOtherCluster(err error) bool { return errors.As(err, new(otherCluster)) }
