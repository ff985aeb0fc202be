package web

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEndpoint(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hush/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case "/hush/silent":
			<-r.Context().Done()
		case "/hush/huge":
			_, _ = w.Write(make([]byte, maxReply+1))
		default:
			_, _ = io.WriteString(w, "reply to "+r.Header.Get("Authorization"))
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	ca := file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))

	for want, change := range map[string]func(*Endpoint){
		"reply to Bearer abc":     func(e *Endpoint) { e.Token.File = file("\ufeffabc\r\n") },
		"reply to Basic bWU6cHc=": func(e *Endpoint) { e.Username, e.Password.Text = "me", "pw" },
		"exactly one line":        func(e *Endpoint) { e.Token.File = file("hush\nhush") },
		"invalid header":          func(e *Endpoint) { e.Token.Text = "hush\nX: y" },
		"certificate":             func(e *Endpoint) { e.CAFile = "" },
		"holds no PEM":            func(e *Endpoint) { e.CAFile = file("text") },
		"starts with https://":    func(e *Endpoint) { e.URL = "hush" },
		"HTTP status 302":         func(e *Endpoint) { e.URL += "moved" },
		"larger than 32 MiB":      func(e *Endpoint) { e.URL += "huge" },
		"no answer within 50ms":   func(e *Endpoint) { e.URL, e.Timeout = e.URL+"silent", 50*time.Millisecond },
	} {
		endpoint := Endpoint{URL: server.URL + "/hush/", CAFile: ca, Timeout: time.Minute}
		change(&endpoint)
		body, err := endpoint.Get(t.Context())
		got := string(body)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("got %q, want %q and no secret", got, want)
		}
	}
}

func TestAReplyThatRacesTheHangUpDoesNotCount(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: cancel})
		if _, err := (Endpoint{URL: server.URL, Timeout: time.Minute}).Get(ctx); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
}
