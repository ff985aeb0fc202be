package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"orchd/engine/document"
	"orchd/modules/web"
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
	// Required holds the keys, as for Snapshot.Get, without which a reply counts as a failure.
	Required []string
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
	endpoint, err := a.endpoint()
	if err != nil {
		return nil, err
	}
	switch body, err := endpoint.Get(ctx); {
	case errors.Is(err, web.ErrNoAnswer):
		return nil, fmt.Errorf("timed out after %s", endpoint.Timeout)
	case errors.Is(err, web.ErrTooLarge):
		return nil, ErrReplyTooLarge
	case err != nil:
		return nil, err
	default:
		return parseReply(body)
	}
}

// endpoint reads the files as it does all of the user's, so they may be in UTF-16.
func (a *API) endpoint() (web.Endpoint, error) {
	token, tokenErr := readCredential("token_file", a.TokenFile)
	username, usernameErr := readCredential("username_file", a.UsernameFile)
	password, passwordErr := readCredential("password_file", a.PasswordFile)
	endpoint := web.Endpoint{
		URL: a.URL, CAFile: a.CAFile, Accept: "application/json", Whole: true, Timeout: cmp.Or(a.Timeout, defaultTimeout),
		Token: web.Secret{Text: token}, Username: username, Password: web.Secret{Text: password},
	}
	if a.CAFile != "" {
		bundle, err := document.ReadFile(a.CAFile)
		if err != nil {
			return endpoint, fmt.Errorf("ca_file: %w", err)
		}
		endpoint.CA = string(bundle)
	}
	return endpoint, cmp.Or(tokenErr, usernameErr, passwordErr)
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
