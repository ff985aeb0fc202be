package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"orchd/engine/diag"
)

// FromJSON reads strict JSON. Numbers keep their text, and nodes have no position.
// Its errors quote no value, since the data may hold secrets.
func FromJSON(data []byte) (*Node, error) {
	data = Normalize(data)
	var raw json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &raw)); ok {
		if strings.Contains(syntax.Error(), "unexpected end") {
			return nil, fmt.Errorf("the JSON is cut off after %d bytes", len(data))
		}
		return nil, fmt.Errorf("not valid JSON at byte %d", syntax.Offset)
	}
	n, faults := readJSON(data, nil)
	return n, faults.Err()
}

func parseJSON(name string, data []byte) (*Node, diag.List) {
	return readJSON(data, newCursor(name, data))
}

func readJSON(data []byte, positions *cursor) (*Node, diag.List) {
	r := jsonReader{decoder: json.NewDecoder(bytes.NewReader(data)), data: data, positions: positions}
	r.decoder.UseNumber()
	n, err := r.value(0)
	if err != nil {
		r.faults.Add(r.next(), "%v", err)
	}
	if r.faults != nil {
		return nil, r.faults
	}
	return n, nil
}

type jsonReader struct {
	decoder   *json.Decoder
	data      []byte
	positions *cursor
	values    int
	faults    diag.List
}

// next is the position of the coming token.
func (r *jsonReader) next() diag.Pos {
	if r.positions == nil {
		return diag.Pos{}
	}
	rest := bytes.TrimLeft(r.data[r.decoder.InputOffset():], " \t\n,:")
	return r.positions.seek(len(r.data) - len(rest))
}

func (r *jsonReader) value(depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if r.values++; r.values > maxValues {
		return nil, errTooMany
	}
	n := &Node{Type: Null, Pos: r.next()}
	token, err := r.decoder.Token()
	switch token := token.(type) {
	case string:
		n.Type, n.Text = String, token
	case json.Number:
		n.Type, n.Text = plainType(string(token)), string(token)
	case bool:
		n.Type, n.Text = Bool, strconv.FormatBool(token)
	case json.Delim:
		if token == '[' {
			return n, r.items(n, depth)
		}
		return n, r.entries(n, depth)
	}
	return n, err
}

func (r *jsonReader) items(n *Node, depth int) error {
	n.Type = List
	for r.decoder.More() {
		item, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	_, err := r.decoder.Token()
	return err
}

func (r *jsonReader) entries(n *Node, depth int) error {
	n.Type = Map
	seen := keySet{}
	for r.decoder.More() {
		key, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		seen.add(key.Text, key.Pos, &r.faults)
		n.Entries = append(n.Entries, Entry{Key: key.Text, Pos: key.Pos, Value: value})
	}
	_, err := r.decoder.Token()
	return err
}

// A keySet holds the keys of one map, each with its position.
type keySet map[string]diag.Pos

func (s keySet) add(key string, pos diag.Pos, faults *diag.List) {
	first, duplicate := s[key]
	switch {
	case !duplicate:
		s[key] = pos
	case first.Line == 0:
		faults.Add(pos, "duplicate key %q", key)
	default:
		faults.AddHint(pos, fmt.Sprintf("it is already set on line %d", first.Line), "duplicate key %q", key)
	}
}
