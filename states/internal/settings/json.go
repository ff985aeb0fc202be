package settings

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// The configurations stay JSON, since their fields differ between versions of Kubernetes and none may be lost.

type object = map[string]json.RawMessage

var null = json.RawMessage("null")

func isNull(value json.RawMessage) bool { return len(value) == 0 || bytes.Equal(value, null) }

func asObject(value json.RawMessage) (fields object, is bool) {
	err := json.Unmarshal(value, &fields)
	return fields, err == nil && fields != nil
}

// asText returns a string, a number or a boolean as it was typed.
func asText(value json.RawMessage) (text string, is bool) {
	if isNull(value) || value[0] == '{' || value[0] == '[' {
		return "", false
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}

func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // only text, and what has been read as JSON, gets here
	return encoded
}

// at returns the value at a dotted path, or nil.
func at(value json.RawMessage, path string) json.RawMessage {
	for key := range strings.SplitSeq(path, ".") {
		fields, _ := asObject(value)
		value = fields[key]
	}
	return value
}

// set replaces the value at a dotted path, or removes it for null.
func set(document json.RawMessage, path string, value json.RawMessage) (json.RawMessage, error) {
	removal := null
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		removal, value = encode(object{key: removal}), encode(object{key: value})
	}
	return merge(document, removal, value)
}

// merge lays each patch over the document: maps key by key, and null removes.
func merge(document json.RawMessage, patches ...json.RawMessage) (_ json.RawMessage, err error) {
	for _, patch := range patches {
		if isNull(patch) {
			continue
		}
		if document, err = jsonpatch.MergePatch(document, patch); err != nil {
			return nil, err
		}
	}
	return document, nil
}

// leaves maps the dotted path of each value that is no map to that value, spelt so that equal ones compare equal.
func leaves(document json.RawMessage) map[string]string {
	found := map[string]string{}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		fields, isMap := asObject(value)
		for key, field := range fields {
			walk(path+"."+key, field)
		}
		if !isMap && path != "" {
			found[path[1:]] = spelling(path[1:], value)
		}
	}
	walk("", document)
	return found
}

// zeroIsUnset lists the kubelet's settings that people set to 0 or false, and that kubeadm then leaves out of the file.
var zeroIsUnset = []string{
	"readOnlyPort", "protectKernelDefaults", "serverTLSBootstrap", "rotateCertificates", "kernelMemcgNotification", "podsPerCore",
	"evictionMaxPodGracePeriod", "enableContentionProfiling",
}

// spelling is empty for what kubeadm writes in place of a value that nobody has set.
func spelling(path string, value json.RawMessage) string {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil {
		var text strings.Builder
		for _, item := range items {
			text.WriteString(spelling(path, item) + string(encode(leaves(item))))
		}
		return text.String()
	}
	text, _ := asText(value)
	duration, err := time.ParseDuration(text)
	switch _, number := strconv.Atoi(text); {
	case (text == "0" || text == "false") && (strings.HasPrefix(path, "logging.") || slices.Contains(zeroIsUnset, path)):
		return ""
	case err != nil || number == nil:
		return text
	case duration == 0:
		return ""
	}
	return duration.String()
}

// differences returns the paths at which two documents differ.
func differences(a, b json.RawMessage) []string {
	ours, theirs := leaves(a), leaves(b)
	all := maps.Clone(ours)
	maps.Copy(all, theirs)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return ours[path] == theirs[path] })
}

func under(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+".") }
