package document

import (
	"bytes"
	"encoding/json"
	"strings"

	"gopkg.in/yaml.v3"
)

// JSON returns n as plain, compact JSON, with the keys in their order and no final newline.
func (n *Node) JSON() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	n.writeJSON(&out, func(text string) {
		_ = encoder.Encode(text)    // A string always encodes.
		out.Truncate(out.Len() - 1) // Encode adds a newline.
	})
	return out.Bytes()
}

func (n *Node) writeJSON(out *bytes.Buffer, quote func(string)) {
	switch {
	case n.IsNull():
		out.WriteString("null")
	case n.Type == List:
		out.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				out.WriteByte(',')
			}
			item.writeJSON(out, quote)
		}
		out.WriteByte(']')
	case n.Type == Map:
		out.WriteByte('{')
		for i, entry := range n.Entries {
			if i > 0 {
				out.WriteByte(',')
			}
			quote(entry.Key)
			out.WriteByte(':')
			entry.Value.writeJSON(out, quote)
		}
		out.WriteByte('}')
	case n.isText():
		quote(n.Text)
	default:
		out.WriteString(n.Text)
	}
}

// isText reports whether a scalar must be written as a string.
func (n *Node) isText() bool { return n.Type == String || plainType(n.Text) == String }

// YAML returns n as plain YAML that reads back the same, with a final newline.
func (n *Node) YAML() []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(n.yamlNode()) != nil || encoder.Close() != nil {
		return append(n.JSON(), '\n') // Text that is not UTF-8; JSON mends it, and is YAML too.
	}
	return out.Bytes()
}

func (n *Node) yamlNode() *yaml.Node {
	switch {
	case n.IsNull():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case n.Type == List:
		y := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range n.Items {
			y.Content = append(y.Content, item.yamlNode())
		}
		return y
	case n.Type == Map:
		y := &yaml.Node{Kind: yaml.MappingNode}
		for _, entry := range n.Entries {
			y.Content = append(y.Content, yamlString(entry.Key), entry.Value.yamlNode())
		}
		return y
	case n.isText():
		return yamlString(n.Text)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
}

func yamlString(text string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	// Left to itself, the library writes these in ways that do not read back.
	if text == "<<" || strings.TrimLeft(text, " \t\n") != text || strings.Contains(text, "${{") ||
		strings.ContainsAny(text, invisible+"\u2028\u2029") {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}
