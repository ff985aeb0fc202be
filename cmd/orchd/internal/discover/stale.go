package discover

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/modules/abridge"
	"orchd/modules/kube"
)

func specChanged(f *finding) (reason, unknown string) {
	h := f.history
	switch {
	case h == nil || len(f.goal.Digests) == 0:
		return "", ""
	case h.unreadable != nil:
		return "", h.unreadable.Error()
	case h.Revision.ID == "":
		return "spec changed: no revision is recorded, so all is new: " + changedParts(nil, f.goal.Digests), ""
	case h.keyless != nil:
		return "", h.keyless.Error()
	case h.Revision.ID == h.wanted.ID && h.Dirty:
		return "spec changed: back to the recorded one, after an update had begun to apply another", ""
	case h.Revision.ID == h.wanted.ID:
		return "", ""
	case h.Revision.Key != "" && h.Revision.Key != h.wanted.Key:
		return "", fmt.Sprintf("its revision cannot be compared, because %v; if it has the spec, run `orchd adopt`", kube.ErrKeyLost)
	}
	return strings.TrimSuffix("spec changed: "+changedParts(h.Revision.Parts, h.wanted.Parts), ": "), ""
}

// changedParts names the keys that differ, as in "kernel, packages (chrony, jq no longer managed)".
func changedParts(old, now map[string]string) string {
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, now)
	var keys []string
	details := map[string][]string{}
	for _, part := range slices.Sorted(maps.Keys(all)) {
		key, entry, _ := strings.Cut(part, " ")
		switch {
		case old[part] == now[part]:
		case entry == "" || all[key] == "":
			keys = append(keys, part)
		case !itemized(old, key) || !itemized(now, key):
		case now[part] == "":
			details[key] = append(details[key], entry+" no longer managed")
		default:
			details[key] = append(details[key], entry)
		}
	}
	for i, key := range keys {
		if len(details[key]) > 0 {
			keys[i] += " (" + abridge.Join(details[key], ", ") + ")"
		} else if now[key] == "" {
			keys[i] += " no longer managed"
		}
	}
	return strings.Join(keys, ", ")
}

// itemized is false for a key with too many entries for each to have a hash.
func itemized(parts map[string]string, key string) bool {
	for part := range parts {
		if strings.HasPrefix(part, key+" ") {
			return true
		}
	}
	return parts[key] == ""
}

func rolloutCome(f *finding) (reason, unknown string) {
	come, _ := f.goal.rolloutsAt(f.now)
	if f.history == nil || come.IsZero() {
		return "", ""
	}
	last, event := f.history.Updated, "last updated"
	if last.IsZero() {
		last, event = f.host.Created, "created"
	}
	switch reason = fmt.Sprintf("%s %s has come; ", rolloutKey, moment(come)); {
	case f.history.unreadable != nil:
		return "", f.history.unreadable.Error()
	case last.IsZero():
		return reason + "never updated", ""
	case last.Before(come):
		return reason + event + " " + moment(last), ""
	}
	return "", ""
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func operatorAsked(f *finding) (reason, unknown string) {
	if f.history == nil || !f.history.Requested {
		return "", ""
	}
	return strings.TrimSuffix("an operator asked: annotation "+kube.RequestAnnotation+"="+f.history.Request, "="), ""
}
