package etcddata

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"orchd/modules/kubeadm/layout"
)

// Objects are those of Kubernetes in an etcd. Their keys lack the API servers' prefix, as in pods/default/web.
type Objects struct {
	// Revisions has the last change of each.
	Revisions map[string]int64

	prefix string
	// values has the Telling ones, and the beginning of each that is encrypted.
	values map[string][]byte
}

const (
	nodesKey      = "minions/"
	configMapsKey = "configmaps/kube-system/"
	rootCAKey     = configMapsKey + "kube-root-ca.crt"
	kubeadmKey    = configMapsKey + layout.KubeadmConfigMap
	// LockKey is orchd's Lease.
	LockKey = "leases/kube-system/orchd"
)

// Telling lists the beginnings of the keys whose values Objects must be told.
var Telling = []string{nodesKey, rootCAKey, kubeadmKey}

// Installed lists those of which an API server that starts on an empty etcd makes none.
var Installed = []string{kubeadmKey, "deployments/", "daemonsets/"}

// NewObjects takes the API servers' --etcd-prefix, which is empty for the default.
func NewObjects(prefix string) Objects {
	return Objects{Revisions: map[string]int64{}, values: map[string][]byte{}, prefix: "/" + strings.Trim(cmp.Or(prefix, "registry"), "/") + "/"}
}

// InEtcd returns a key as etcd has it.
func (o Objects) InEtcd(key string) string { return o.prefix + key }

// Note adds or replaces an object.
func (o Objects) Note(entry *mvccpb.KeyValue) {
	key, isObject := strings.CutPrefix(string(entry.Key), o.prefix)
	if !isObject {
		return
	}
	o.Revisions[key] = entry.ModRevision
	delete(o.values, key)
	// As in k8s:enc:aescbc:v1:NAME:CIPHERTEXT.
	if fields := bytes.SplitN(entry.Value, []byte(":"), 6); len(fields) == 6 && bytes.HasPrefix(entry.Value, []byte(encrypted)) {
		o.values[key] = bytes.Join(fields[:5], []byte(":"))
	} else if beginsWithAny(key, Telling) {
		o.values[key] = entry.Value
	}
}

const encrypted = "k8s:enc:"

func (o Objects) forget(key string) {
	key = strings.TrimPrefix(key, o.prefix)
	delete(o.Revisions, key)
	delete(o.values, key)
}

func beginsWithAny(key string, beginnings []string) bool {
	return slices.ContainsFunc(beginnings, func(beginning string) bool { return strings.HasPrefix(key, beginning) })
}

// Blank reports whether no cluster was ever installed here: a wiped member may start afresh, and call itself healthy.
func (o Objects) Blank() bool {
	for key := range o.Revisions {
		if beginsWithAny(key, Installed) {
			return false
		}
	}
	return true
}

// EncryptionKeys names the keys and KMS providers that it takes to read the objects.
func (o Objects) EncryptionKeys() []string {
	names := map[string]bool{}
	for _, value := range o.values {
		if bytes.HasPrefix(value, []byte(encrypted)) {
			names[string(value[bytes.LastIndexByte(value, ':')+1:])] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Nodes leaves out those that are encrypted.
func (o Objects) Nodes() (nodes []*corev1.Node) {
	for _, key := range slices.Sorted(maps.Keys(o.values)) {
		if node := new(corev1.Node); strings.HasPrefix(key, nodesKey) && decode(o.values[key], node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// HasNode also sees one that is encrypted.
func (o Objects) HasNode(name string) bool { return o.Revisions[nodesKey+name] != 0 }

// CA returns the cluster's, or nil if it cannot be read.
func (o Objects) CA() []byte {
	if text := o.configMap(rootCAKey)["ca.crt"]; text != "" {
		return []byte(text)
	}
	return nil
}

// Configuration returns kubeadm's ClusterConfiguration, or "" if it cannot be read.
func (o Objects) Configuration() string { return o.configMap(kubeadmKey)["ClusterConfiguration"] }

func (o Objects) configMap(key string) map[string]string {
	var found corev1.ConfigMap
	decode(o.values[key], &found)
	return found.Data
}

func decode(value []byte, into runtime.Object) bool {
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, into)
	return len(value) > 0 && err == nil
}
