package sandbox

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
)

// startControlPlane is called with the host's lock held.
func (h *host) startControlPlane() error {
	healthy := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	err := h.serveTLS(controllerManagerPort, healthy, tls.NoClientCert)
	if !h.faults[faultSchedulerDown] {
		err = errors.Join(err, h.serveTLS(schedulerPort, healthy, tls.NoClientCert))
	}
	if !h.faults[faultAPIDown] {
		err = errors.Join(err, h.serveTLS(apiPort, http.HandlerFunc(h.sandbox.serveAPI), tls.RequireAndVerifyClientCert))
	}
	return err
}

func (h *host) serveTLS(port service, handler http.Handler, clients tls.ClientAuthType) error {
	listener, err := net.Listen("tcp", h.endpoint(port))
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:   handler,
		ErrorLog:  log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{h.apiCertificate}, ClientAuth: clients, ClientCAs: h.sandbox.keys.cluster.pool()},
	}
	h.listeners[port] = webServer{server, listener}
	go func() { _ = server.ServeTLS(listener, "", "") }() // It ends only by Close.
	return nil
}

type webServer struct {
	server   *http.Server
	listener net.Listener
}

// Close frees the port at once, even if the server has not begun to serve.
func (w webServer) Close() error { return errors.Join(w.server.Close(), w.listener.Close()) }

func (s *Sandbox) serveAPI(w http.ResponseWriter, r *http.Request) {
	if !s.hasQuorum() {
		http.Error(w, "etcdserver: request timed out", http.StatusInternalServerError)
		return
	}
	s.api.ServeHTTP(w, r)
}
