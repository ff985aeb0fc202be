package pillar

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"orchd/engine/document"
)

const defaultTimeout = 5 * time.Second

// ErrReplyTooLarge is a cause of ErrUnavailable that is bad input rather than an outage.
var ErrReplyTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", document.MaxSize>>20)

// An API is a config API: a GET that returns one JSON object.
type API struct {
	URL, CAFile string
	// The files hold basic or bearer credentials.
	UsernameFile, PasswordFile, TokenFile string
	// Timeout bounds the whole request. Zero means five seconds.
	Timeout time.Duration
	// MaxStale is the age beyond which the cache is not served. Zero means no limit.
	MaxStale time.Duration
}

// name is the URL without the parts that may hold credentials.
func (a *API) name() string {
	u, err := url.Parse(a.URL)
	if err != nil {
		return "(malformed URL)"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// fetch returns the API's object. Its errors quote neither credentials nor the reply.
func (a *API) fetch(ctx context.Context) (*document.Node, error) {
	timeout := cmp.Or(a.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := a.get(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("timed out after %s", timeout)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // Its own text holds the whole URL.
	}
	if err != nil {
		return nil, err
	}
	return parseReply(body)
}

func (a *API) get(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if err := a.authorize(request); err != nil {
		return nil, err
	}
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("HTTP status %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, document.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("the reply is cut off: %w", err)
	}
	return body, nil
}

func (a *API) client() (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if a.CAFile != "" {
		bundle, err := document.ReadFile(a.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", a.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	// A redirect could carry the credentials elsewhere, so it counts as any other bad status.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}, nil
}

func (a *API) authorize(request *http.Request) error {
	token, tokenErr := readCredential("token_file", a.TokenFile)
	username, usernameErr := readCredential("username_file", a.UsernameFile)
	password, passwordErr := readCredential("password_file", a.PasswordFile)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	} else if username != "" || password != "" {
		request.SetBasicAuth(username, password)
	}
	return cmp.Or(tokenErr, usernameErr, passwordErr)
}

func readCredential(key, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	data, err := document.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	line := strings.TrimRight(string(data), "\n")
	if line == "" || strings.Contains(line, "\n") {
		return "", fmt.Errorf("%s: %s must hold exactly one line", key, path)
	}
	return line, nil
}

func parseReply(body []byte) (*document.Node, error) {
	if len(body) > document.MaxSize {
		return nil, ErrReplyTooLarge
	}
	if strings.HasPrefix(http.DetectContentType(body), "text/html") {
		return nil, errors.New("the reply is HTML, not JSON")
	}
	data, err := document.FromJSON(body)
	if err != nil {
		return nil, fmt.Errorf("bad reply: %w", err)
	}
	if data.Type != document.Map {
		return nil, fmt.Errorf("the reply is %s, not a JSON object", data.Describe())
	}
	return data, nil
}
