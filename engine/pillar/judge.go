package pillar

import (
	"fmt"
	"slices"
	"strings"

	"orchd/engine/document"
)

// envelopeKeys are the words in which APIs and gateways report a failure.
var envelopeKeys = strings.Fields(`error errors error_code error_description error_message error_uri errorcode errormessage errortype
	message msg detail details reason code status status_code statuscode success ok
	title type instance path timestamp request_id requestid trace_id traceid documentation_url`)

// judge refuses an object that is no pillar, although it came with a good status. last is the cached one, or nil.
// The error quotes nothing of the object.
func (a *API) judge(what string, data, last *document.Node) error {
	if reportsFailure(data, last) {
		return fmt.Errorf("%s is an error message, not a pillar", what)
	}
	for _, key := range a.Required {
		if value, err := (&Snapshot{Data: data}).Get(key); err != nil || value.IsNull() {
			return fmt.Errorf("%s lacks the required key %q", what, key)
		}
	}
	return nil
}

// reportsFailure must not go by one key alone, since a pillar is free-form and may well have an `errors` or a `message`.
func reportsFailure(data, last *document.Node) bool {
	own, lastOwn := ownKeys(data), ownKeys(last)
	lostAll := len(lastOwn) > 0 && !slices.ContainsFunc(lastOwn, func(key string) bool { return slices.Contains(own, key) })
	complains := slices.ContainsFunc(data.Entries, func(e document.Entry) bool {
		key := strings.ToLower(e.Key)
		return (key == "error" || key == "errors") && !isBlank(e.Value) ||
			key == "status" && e.Value.Text == "error" || (key == "success" || key == "ok") && e.Value.Text == "false"
	})
	if complains {
		return len(own) == 0 || lostAll
	}
	return len(own) == 0 && lostAll
}

// ownKeys returns the keys that are no part of an error's envelope, such as its `"data": null`.
func ownKeys(data *document.Node) []string {
	return slices.DeleteFunc(data.Keys(), func(key string) bool {
		return slices.Contains(envelopeKeys, strings.ToLower(key)) || (key == "data" || key == "result") && isBlank(data.Get(key))
	})
}

func isBlank(n *document.Node) bool {
	return n.IsNull() || len(n.Entries)+len(n.Items) == 0 && (n.Text == "" || n.Text == "false" || n.Text == "0")
}
