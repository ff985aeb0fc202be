// Package web makes single HTTP requests from the admin node, to services that the operator names.
// It imports nothing of orchd's, and is the one module that the engine may use.
package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const maxReply = 32 << 20

// The failures that a caller may want to tell apart.
var (
	ErrNoAnswer = errors.New("no answer")
	ErrTooLarge = fmt.Errorf("the reply is larger than %d MiB", maxReply>>20)
)

// An Endpoint is a URL, and how to be let in there. Its files are read for each request, so
// credentials may be rotated during a run. Errors quote neither the URL's path nor a credential.
type Endpoint struct {
	URL, CAFile     string
	Token, Password Secret
	Username        string
	// Timeout bounds the whole request.
	Timeout time.Duration
	// Accept, if set, is the media type to ask for.
	Accept string
	// CA is the content of CAFile, for a caller that has read it already.
	CA string
	// Whole refuses the 2xx replies that do not hold all that was asked for, such as 202 and 206.
	Whole bool
}

// A StatusError is a reply with an HTTP status that will not do.
type StatusError int

func (s StatusError) Error() string {
	return fmt.Sprintf("HTTP status %d %s", int(s), http.StatusText(int(s)))
}

// A Secret is given as Text, or is the one line in File.
type Secret struct{ Text, File string }

// Read returns the secret, which is empty if there is none.
func (s Secret) Read() (string, error) {
	if s.File == "" {
		return strings.TrimRight(s.Text, "\r\n"), nil
	}
	data, err := os.ReadFile(s.File)
	if err != nil {
		return "", err
	}
	line := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	if line == "" || strings.Contains(line, "\n") {
		return "", fmt.Errorf("%s must hold exactly one line", s.File)
	}
	return line, nil
}

// ParseURL takes an http or https URL. It does not quote a bad one, which may hold credentials.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("expected a URL that starts with https:// or http://")
	}
	return parsed, nil
}

// Get returns the body of a 2xx reply.
func (e Endpoint) Get(ctx context.Context) ([]byte, error) { return e.do(ctx, http.MethodGet, nil) }

// Post sends JSON, and fails unless the reply is 2xx.
func (e Endpoint) Post(ctx context.Context, document []byte) error {
	_, err := e.do(ctx, http.MethodPost, document)
	return err
}

func (e Endpoint) do(ctx context.Context, method string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	reply, err := e.exchange(ctx, method, body)
	if err == nil && ctx.Err() != nil {
		// Hanging up may itself draw an empty 200 from a server that was silent.
		reply, err = nil, ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w within %s", ErrNoAnswer, e.Timeout)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // Its own text holds the whole URL.
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // Without the local port, the same fault reads the same each time.
	}
	return reply, err
}

func (e Endpoint) exchange(ctx context.Context, method string, body []byte) ([]byte, error) {
	if _, err := ParseURL(e.URL); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "orchd")
	if e.Accept != "" {
		request.Header.Set("Accept", e.Accept)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := e.authorize(request); err != nil {
		return nil, err
	}
	client, err := e.Client()
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	status := response.StatusCode
	if whole := status == http.StatusOK || status == http.StatusNonAuthoritativeInfo; status/100 != 2 || e.Whole && !whole {
		return nil, StatusError(status)
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if len(reply) > maxReply {
		return nil, ErrTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("the reply is cut off: %w", err)
	}
	return reply, nil
}

func (e Endpoint) authorize(request *http.Request) error {
	token, err := e.Token.Read()
	if err != nil {
		return fmt.Errorf("token_file: %w", err)
	}
	password, err := e.Password.Read()
	if err != nil {
		return fmt.Errorf("password_file: %w", err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	} else if e.Username != "" || password != "" {
		request.SetBasicAuth(e.Username, password)
	}
	return nil
}

// Client trusts the endpoint's CA, and follows no redirect.
func (e Endpoint) Client() (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	// A redirect may lead to a login page that answers 200, and would carry the credentials there.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if e.CAFile == "" {
		return client, nil
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	pem, err := []byte(e.CA), error(nil)
	if e.CA == "" {
		pem, err = os.ReadFile(e.CAFile)
	}
	if err == nil && !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no PEM certificate", e.CAFile)
	}
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	return client, nil
}
