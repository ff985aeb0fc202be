package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/modules/kubeadm/layout"
)

// components are in the order in which they are swapped. Each has its section of the ClusterConfiguration.
var components = []struct{ pod, section string }{
	{layout.Etcd, "etcd.local"}, {layout.APIServer, "apiServer"}, {layout.ControllerManager, "controllerManager"}, {layout.Scheduler, "scheduler"},
}

const flagsKey, volumesKey, envKey = "extraArgs", "extraVolumes", "extraEnvs"

// An entry is an item of one of kubeadm's named lists. Its fields are nil if the pillar removes it.
type entry struct {
	name   string
	fields object
}

// namedListsOf returns the lists that the overlay has, by their paths.
func namedListsOf(overlay json.RawMessage) (map[string][]entry, error) {
	lists := map[string][]entry{}
	for _, c := range components {
		for _, key := range []string{flagsKey, volumesKey, envKey} {
			path := c.section + "." + key
			// A section whose lines were all commented out erases nothing.
			if isNull(at(overlay, path)) || key == volumesKey && c.pod == layout.Etcd {
				continue
			}
			entries, err := readEntries(at(overlay, path), key)
			if err != nil {
				return nil, fmt.Errorf("the pillar's kubeadm.%s: %w", path, err)
			}
			lists[path] = entries
		}
	}
	return lists, nil
}

// readEntries takes kubeadm's list, or a map by name.
func readEntries(value json.RawMessage, key string) (entries []entry, err error) {
	var items []object
	if byName, isMap := asObject(value); isMap {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			fields, isMap := asObject(byName[name])
			if !isMap {
				fields = object{"value": byName[name]}
			}
			fields["name"] = encode(name)
			items = append(items, fields)
		}
	} else if !isNull(value) && json.Unmarshal(value, &items) != nil {
		return nil, errors.New("expected a map by name, or a list of maps that each have a name")
	}
	for _, fields := range items {
		e, err := readEntry(fields, key)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func readEntry(fields object, key string) (entry, error) {
	name, _ := asText(fields["name"])
	value, isText := asText(fields["value"])
	known := map[string][]string{
		flagsKey: {"name", "value"}, envKey: {"name", "value", "valueFrom"}, volumesKey: {"name", "hostPath", "mountPath", "readOnly", "pathType"},
	}[key]
	switch {
	case name == "":
		return entry{}, errors.New("an item has no name")
	case strings.HasPrefix(name, "-") || strings.ContainsAny(name, "= "):
		return entry{}, fmt.Errorf("%q is no name; write it without dashes in front, and the value apart", name)
	case len(fields) == 2 && fields["value"] != nil && isNull(fields["value"]):
		return entry{name: name}, nil
	case key == volumesKey && (isNull(fields["hostPath"]) || isNull(fields["mountPath"])):
		return entry{}, fmt.Errorf("%s needs a hostPath and a mountPath", name)
	case key == flagsKey && !isText, fields["value"] != nil && !isText:
		return entry{}, fmt.Errorf("%s needs a single value, or null to remove it", name)
	}
	for field := range fields {
		if !slices.Contains(known, field) {
			return entry{}, fmt.Errorf("%s has the unknown key %q; the keys are %s", name, field, strings.Join(known, ", "))
		}
	}
	if isText {
		fields["value"] = encode(value)
	}
	if string(fields["readOnly"]) == "false" {
		delete(fields, "readOnly") // as kubeadm does
	}
	return entry{name, fields}, nil
}

// overKubeadm lays the pillar over a ClusterConfiguration, and refuses to change anything but its named lists.
func overKubeadm(published, overlay json.RawMessage) (wanted json.RawMessage, err error) {
	lists, err := namedListsOf(overlay)
	if err != nil {
		return nil, err
	}
	if err := refuseOthers(published, overlay, lists); err != nil {
		return nil, err
	}
	version, _ := asText(at(published, "apiVersion"))
	wanted = published
	for path, changes := range lists {
		key := path[strings.LastIndex(path, ".")+1:]
		old := strings.HasSuffix(version, "v1beta3")
		switch {
		case strings.HasPrefix(path, "etcd.") && !isNull(at(published, "etcd.external")):
			return nil, fmt.Errorf("the pillar has kubeadm.%s, but this cluster's etcd is not kubeadm's", path)
		case old && key == envKey:
			return nil, fmt.Errorf("the pillar has kubeadm.%s, which this cluster's %s lacks", path, version)
		}
		entries, err := readEntries(at(published, path), key)
		if err != nil {
			return nil, fmt.Errorf("%s in the ConfigMap %s: %w", path, layout.KubeadmConfigMap, err)
		}
		if wanted, err = set(wanted, path, writeEntries(overEntries(entries, changes), old && key == flagsKey)); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

func refuseOthers(published, overlay json.RawMessage, lists map[string][]entry) error {
	have, asked := leaves(published), leaves(overlay)
	for _, path := range slices.Sorted(maps.Keys(asked)) {
		inList := slices.ContainsFunc(slices.Collect(maps.Keys(lists)), func(list string) bool { return under(path, list) })
		switch {
		case inList, asked[path] == have[path], isNull(at(overlay, path)) && strings.Contains(path, ".extra"):
		case path == "apiServer.certSANs":
			return errors.New("the pillar's kubeadm.apiServer.certSANs differs from the cluster's; add names with `orchd run renew-certs sans=NAME`")
		default:
			return fmt.Errorf("the pillar's kubeadm.%s cannot be changed safely in a running cluster; only %s, %s and %s "+
				"of apiServer, controllerManager, scheduler and etcd.local can", path, flagsKey, volumesKey, envKey)
		}
	}
	return nil
}

// overEntries puts the changes in the place of the entries of their names. A flag may stand more than once.
func overEntries(entries, changes []entry) []entry {
	done := map[string]bool{}
	for _, change := range changes {
		if done[change.name] {
			continue
		}
		done[change.name] = true
		named := func(e entry) bool { return e.name == change.name }
		place := slices.IndexFunc(entries, named)
		if entries = slices.DeleteFunc(entries, named); place < 0 {
			place = len(entries)
		}
		entries = slices.Insert(entries, place, slices.DeleteFunc(slices.Clone(changes), func(e entry) bool { return !named(e) || e.fields == nil })...)
	}
	return entries
}

func writeEntries(entries []entry, asMap bool) json.RawMessage {
	var items []object
	byName := object{}
	for _, e := range entries {
		items, byName[e.name] = append(items, e.fields), e.fields["value"]
	}
	if asMap && len(items) > 0 {
		return encode(byName)
	}
	return encode(items)
}
