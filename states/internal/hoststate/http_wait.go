package hoststate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func httpWaitKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "http.wait",
		Doc:    "Waits for a URL to answer. With a target, the host fetches it, so localhost means that host.",
		Traits: state.Looks,
		New:    func() state.State { return &httpWait{Status: 200, Timeout: 5 * time.Minute, machines: m} },
	}
}

const (
	requestTimeout = 30 * time.Second
	maxBody        = 16 << 20
)

type httpWait struct {
	state.Probe `yaml:"-"`

	URL      string        `yaml:"url" arg:"required,short" doc:"The http or https URL to GET."`
	Status   int           `yaml:"status" doc:"The status to wait for. Redirects are followed unless it is one."`
	Contains string        `yaml:"contains" doc:"Text that the body must hold."`
	CA       *string       `yaml:"ca_file" arg:"file" doc:"A file on the admin node with the CA certificates to trust in place of the system's."`
	Timeout  time.Duration `yaml:"timeout" doc:"How long to wait."`

	machines machines
}

func (w *httpWait) Validate() error {
	target, err := url.Parse(w.URL)
	switch {
	case err != nil:
		return fmt.Errorf("url: %w", errors.Unwrap(err)) // the wrapper repeats the URL, password and all
	case target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "":
		return fmt.Errorf("url %q must begin with http://HOST or https://HOST", target.Redacted())
	case w.Status < 200 || w.Status > 599:
		return fmt.Errorf("status %d is not between 200 and 599", w.Status)
	case w.CA != nil && !x509.NewCertPool().AppendCertsFromPEM([]byte(*w.CA)):
		return errors.New("ca_file holds no PEM certificate")
	}
	return validateTimeout(w.Timeout)
}

func validateTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return fmt.Errorf("timeout must be more than 0, not %s", timeout)
	}
	return nil
}

func (w *httpWait) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL, nil)
	if err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	client, shown := w.client(call), request.URL.Redacted()
	err = site.Poll(ctx, call, func() error {
		if err := w.fetch(client, request); err != nil {
			return fmt.Errorf("%s: %w", shown, err)
		}
		return nil
	})
	if err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied(fmt.Sprintf("%s answers %d", shown, w.Status))
}

func (w *httpWait) client(call *state.Call) *http.Client {
	transport := &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
	if call.Host != nil {
		conn := w.machines.connect(call.Host)
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return conn.Dial(ctx, address) }
	}
	if w.CA != nil {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(*w.CA))
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	client := &http.Client{Transport: transport, Timeout: requestTimeout}
	if w.Status/100 == 3 {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client
}

func (w *httpWait) fetch(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if errors.Is(err, ssh.ErrForwardingRefused) {
		return state.Permanent(fmt.Errorf("%w; fetch it with cmd.run instead, or drop the target", ssh.ErrForwardingRefused))
	}
	if err != nil {
		return finalIfUntrusted(errors.Unwrap(err)) // the wrapper only repeats the URL
	}
	defer response.Body.Close()
	// Hanging up may itself draw an empty 200 from a server that was silent.
	if err := response.Request.Context().Err(); err != nil {
		return err
	}
	if response.StatusCode != w.Status {
		return fmt.Errorf("the status is %d, not %d", response.StatusCode, w.Status)
	}
	if w.Contains == "" {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if strings.Contains(string(body), w.Contains) {
		return nil
	}
	return errors.Join(fmt.Errorf("the body lacks %q", w.Contains), err)
}
