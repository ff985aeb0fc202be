package kube

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	connectTimeout = 3 * time.Second
	// A connection that is quiet for pingAfter is pinged, and dropped without an answer in pingTimeout.
	pingAfter   = 2 * time.Second
	pingTimeout = 3 * time.Second
	// answerTimeout catches a server that answers pings but no request, as when its etcd is gone.
	answerTimeout = 15 * time.Second
)

// failover sends each request to the first API server that answers. A server that fails goes to the
// back of the line. Each one's certificate is verified against its own address.
//
// A request may thus arrive twice, so every write in this package carries a precondition.
type failover struct {
	base *http.Transport
	home *url.URL
	// pinned says that only the kubeconfig's server may get the credentials: others could not be
	// verified, or it is a proxy with credentials of its own.
	pinned atomic.Bool
	// clockOffset is how far the servers' clock is ahead of ours.
	clockOffset atomic.Int64

	mu   sync.Mutex
	line []string
}

func newFailover(config *rest.Config) (*failover, error) {
	home, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	base := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: answerTimeout,
		MaxIdleConnsPerHost:   25,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
	if config.Dial != nil {
		base.DialContext, base.Proxy = config.Dial, nil
	}
	if config.Proxy != nil {
		base.Proxy = config.Proxy
	}
	base.DisableCompression = config.DisableCompression
	f := &failover{base: base, home: home, line: []string{home.Host}}
	f.pinned.Store(home.Scheme != "https" || config.Insecure || strings.Trim(home.Path, "/") != "")
	return f, nil
}

// pin is for when the kubeconfig's server has turned out to be a proxy.
func (f *failover) pin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pinned.Store(true)
	f.line = []string{f.home.Host}
}

// suggestsProxy reports whether an API server's error may only mean that the kubeconfig's CA, or its
// tls-server-name, is that of a proxy.
func (f *failover) suggestsProxy(err error) bool {
	_, otherCA := errors.AsType[x509.UnknownAuthorityError](err)
	return otherCA || untrusted(err) && f.base.TLSClientConfig != nil && f.base.TLSClientConfig.ServerName != ""
}

func (f *failover) add(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.pinned.Load() && !slices.Contains(f.line, address) {
		f.line = append(f.line, address)
	}
}

func (f *failover) order() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.line)
}

func (f *failover) demote(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.line, address); i >= 0 {
		f.line = append(slices.Delete(f.line, i, i+1), address)
	}
}

// RoundTrip implements http.RoundTripper.
func (f *failover) RoundTrip(request *http.Request) (*http.Response, error) {
	var failures error
	for _, address := range f.order() {
		response, err := f.send(request, address)
		if err == nil {
			return response, nil
		}
		if errors.Is(request.Context().Err(), context.Canceled) {
			return nil, err
		}
		f.demote(address)
		if address != f.home.Host && f.suggestsProxy(err) {
			err = errors.New(err.Error()) // It is no reason to stop waiting for the proxy.
		}
		if failures == nil {
			failures = err
		} else {
			failures = fmt.Errorf("%w; %s: %w", failures, address, err)
		}
		if request.Context().Err() != nil {
			break
		}
	}
	return nil, failures
}

func (f *failover) send(request *http.Request, address string) (*http.Response, error) {
	attempt := request.Clone(request.Context())
	attempt.URL.Host, attempt.Host = address, address
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		attempt.Body = body
	}
	response, err := f.base.RoundTrip(attempt)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return nil, badAnswer(response)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		f.clockOffset.Store(int64(time.Until(date)))
	}
	return response, nil
}

// now is the time by the API servers' clock, to a second.
func (f *failover) now() time.Time {
	return time.Now().Add(time.Duration(f.clockOffset.Load()))
}
