package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/document"
)

func badInput(format string, args ...any) error {
	return problem.New(http.StatusBadRequest, format, args...)
}

func (c call) body() ([]byte, error) {
	data, err := io.ReadAll(c.Body)
	if err != nil && problem.Of(err).Status != http.StatusRequestEntityTooLarge {
		return nil, badInput("the body cannot be read: %v", err)
	} else if err != nil {
		return nil, err
	}
	// The guard's deadline must not outlast the body, or it would end a long plan.
	return data, http.NewResponseController(c.w).SetReadDeadline(time.Time{})
}

// readJSON decodes as the config is decoded, so that 1.30 stays as typed and a mistyped key is named. No body is an empty object.
func readJSON[T any](c call) (value T, err error) {
	data, err := c.body()
	if err != nil {
		return value, err
	}
	if data = bytes.TrimSpace(document.Normalize(data)); len(data) == 0 {
		data = []byte("{}")
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return value, badInput("the body is not JSON: %v", err)
	}
	if data[0] != '{' {
		return value, badInput("the body must be a JSON object")
	}
	root, faults := document.Parse("body.json", data)
	if faults == nil {
		faults = document.Decode(root, &value)
	}
	if faults != nil {
		return value, badInput("%v", faults)
	}
	return value, nil
}

func (c call) form() (url.Values, error) {
	data, err := c.body()
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(string(data))
	if err != nil {
		return nil, badInput("the form cannot be read: %v", err)
	}
	return values, nil
}

// number reads a count or a position from the query.
func (c call) number(name string, fallback int) (int, error) {
	return parseNumber(name, c.URL.Query().Get(name), fallback)
}

func parseNumber(name, text string, fallback int) (int, error) {
	if text = strings.TrimSpace(text); text == "" {
		return fallback, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 {
		return 0, badInput("%s must be a whole number, not %q", name, text)
	}
	return number, nil
}

// toJSON is for types that cannot fail to be encoded.
func toJSON[T any](value T) []byte {
	var text bytes.Buffer
	_ = view.WriteJSON(&text, value)
	return text.Bytes()
}

func reply[T any](c call, status int, value T) error {
	return c.send(status, "application/json", toJSON(value))
}

// send never fails: a client that has gone cannot be told so.
func (c call) send(status int, contentType string, body []byte) error {
	c.w.Header().Set("Content-Type", contentType)
	c.w.WriteHeader(status)
	c.write(body)
	return nil
}

// write gives up on a client that takes nothing for a while, but not on one that is merely slow.
func (c call) write(data []byte) (ok bool) {
	const piece = 256 << 10
	control := http.NewResponseController(c.w)
	for ok = true; ok; {
		size := min(piece, len(data))
		_ = control.SetWriteDeadline(time.Now().Add(clientPatience)) // The write reports a closed connection.
		_, err := c.w.Write(data[:size])
		if ok, data = err == nil, data[size:]; len(data) == 0 {
			break
		}
	}
	return ok && control.Flush() == nil && control.SetWriteDeadline(time.Time{}) == nil
}
