// Client calls a URL twice a second, as an application in the cluster would, and appends a line for each call to a file:
// when it began, in Unix milliseconds, and "ok" or why it failed.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	pause = 500 * time.Millisecond
	// timeout leaves room for a starved CPU, and for the resolver to ask twice.
	timeout = 5 * time.Second
	// warmUp is how long a new host may take to route Services. Until then, failures before the first answer are not noted.
	warmUp = 30 * time.Second
)

// Each call looks the name up and connects anew, and is never repeated.
var client = http.Client{Timeout: timeout, Transport: &http.Transport{
	DisableKeepAlives: true,
	DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp4", address)
	},
}}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: client URL FILE")
	}
	url := os.Args[1]
	record, err := os.OpenFile(os.Args[2], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	for started := time.Now(); call(url) != nil && time.Since(started) < warmUp; {
		time.Sleep(pause)
	}
	for ; ; time.Sleep(pause) {
		began, outcome := time.Now(), "ok"
		if err := call(url); err != nil {
			outcome = err.Error()
		}
		if _, err := fmt.Fprintln(record, began.UnixMilli(), outcome); err != nil {
			log.Fatal(err)
		}
	}
}

func call(url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || len(page) == 0) {
		err = fmt.Errorf("%s, with %d bytes", response.Status, len(page))
	}
	return err
}
