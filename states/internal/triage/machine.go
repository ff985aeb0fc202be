package triage

import (
	"cmp"
	"context"
	"crypto/x509"
	_ "embed" // For the shell text.
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

var (
	//go:embed survey.sh
	surveyScript string
	//go:embed control_plane.sh
	controlPlaneScript string
	// PodFunctions begins a script that looks at the static pods, or kills them.
	//
	//go:embed pods.sh
	PodFunctions string
)

// Pods are those of a control plane, in the order in which they need each other.
var Pods = []string{layout.Etcd, layout.APIServer, layout.ControllerManager, layout.Scheduler}

// A machine is how one host stands.
type machine struct {
	*state.Host
	// silence is why nothing more is known of it.
	silence error

	boot, endpoint                 string
	skew                           time.Duration
	units, stopped, crashing, full []string
	joined, rotates, hasKubeadm    bool
	hasMemberFolder                bool
	certificates                   []kubeadm.Certificate
	unreadableCertificate          error
	pods                           map[string]pod

	// The rest is only for a control plane.
	endpointDown, hasCAKey bool
	encryptionKeys         []string
	// marks are the folders that rescues have left beside etcd's data, and their marks, as in RUN/swapped or unfinished.
	marks []string
	free  int64
	// elsewhere is a folder with etcd's data other than the one that the manifest names.
	elsewhere string
	member    member
}

type pod struct {
	settings.Pod
	// present says that there is a manifest, and fault why the kubelet cannot run it.
	present bool
	fault   error

	running, healthy bool
	age              time.Duration
	words            string
}

// An Answer holds the KEY=VALUE lines that a script has printed.
type Answer map[string][]string

// ParseAnswer passes over other lines.
func ParseAnswer(text string) Answer {
	answer := Answer{}
	for line := range strings.SplitSeq(text, "\n") {
		if key, value, found := strings.Cut(line, "="); found {
			answer[key] = append(answer[key], value)
		}
	}
	return answer
}

// Has reports whether the key was printed.
func (a Answer) Has(key string) bool { return len(a[key]) > 0 }

// Text returns a key's value, or "".
func (a Answer) Text(key string) string { return strings.Join(a[key], "") }

// Number returns a key's value, or 0.
func (a Answer) Number(key string) int64 {
	number, _ := strconv.ParseInt(a.Text(key), 10, 64) // else 0
	return number
}

const surveyTimeout = time.Minute

func examine(ctx context.Context, s *site.Site, h *state.Host) *machine {
	m := &machine{Host: h}
	looking, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	if m.silence = m.survey(looking, s.SSH(h)); m.silence == nil && m.isControlPlane() {
		m.silence = m.surveyControlPlane(looking, s.SSH(h))
	}
	if m.silence == nil && m.isControlPlane() {
		m.examineMember(ctx, s)
	}
	h.Up = m.silence == nil || errors.Is(m.silence, ssh.ErrLogin) || errors.Is(m.silence, ssh.ErrHostKey)
	if m.silence != nil {
		if h.Down = strings.TrimPrefix(m.silence.Error(), h.Name+": "); h.Up {
			h.LoginError = h.Down
		}
	}
	return m
}

func (m *machine) survey(ctx context.Context, r host.Runner) error {
	const divider = "--- certificates ---"
	asked := time.Now()
	output, err := host.Execute(ctx, r, ssh.Command{
		Script: "exec 2>/dev/null\n" + layout.SearchPath + surveyScript + "echo '" + divider + "'\n" + kubeadm.CertificatesScript + "exit 0\n", OutputLimit: 4 << 20,
	})
	if err != nil {
		return err
	}
	lines, certificates, _ := strings.Cut(output, divider)
	found := ParseAnswer(lines)
	// The host has read its clock at some time between the question and the answer.
	if clock := time.Unix(found.Number("clock"), 0); clock.Before(asked) {
		m.skew = clock.Sub(asked)
	} else {
		m.skew = max(0, time.Until(clock))
	}
	m.boot, m.endpoint = found.Text("boot"), found.Text("endpoint")
	m.units, m.stopped, m.crashing, m.full = found["unit"], found["stopped"], found["crashing"], slices.Compact(slices.Sorted(slices.Values(found["full"])))
	m.joined, m.rotates, m.hasKubeadm, m.hasMemberFolder = found.Has("joined"), found.Has("rotates"), found.Has("kubeadm"), found.Has("member")
	m.certificates, m.unreadableCertificate = kubeadm.ParseCertificates(certificates)
	m.pods = map[string]pod{}
	for _, name := range Pods {
		manifest, err := base64.StdEncoding.DecodeString(found.Text(name))
		if err != nil {
			return fmt.Errorf("reading %s: %w", layout.Manifest(name), err)
		}
		p := pod{present: found.Has(name)}
		p.Pod, p.fault = settings.ReadPod(name, manifest)
		m.pods[name] = p
	}
	return nil
}

func (m *machine) surveyControlPlane(ctx context.Context, r host.Runner) error {
	script := "exec 2>/dev/null\n" + PodFunctions + controlPlaneScript
	for _, name := range Pods {
		script += "look_at " + name + " " + ssh.Quote(m.pods[name].Health) + " &\n"
	}
	server := m.pods[layout.APIServer]
	output, err := host.Execute(ctx, r, ssh.Command{Script: script + "wait\n", Env: map[string]string{
		"ORCHD_DATA": m.dataDir(), "ORCHD_ENDPOINT": m.endpoint, "ORCHD_ENCRYPTION": server.Path("encryption-provider-config"),
		"ORCHD_CA_KEY": path.Join(path.Dir(cmp.Or(server.Path("client-ca-file"), layout.CA)), "ca.key"),
	}})
	found := ParseAnswer(output)
	m.hasCAKey, m.encryptionKeys = found.Has("ca_key"), found["key"]
	for name, p := range m.pods {
		p.running, p.healthy = found.Has(name+".age"), found.Has(name+".healthy")
		p.age, p.words = time.Duration(found.Number(name+".age"))*time.Second, found.Text(name+".words")
		m.pods[name] = p
	}
	m.endpointDown, m.marks, m.free, m.elsewhere = found.Has("endpoint_down"), found["mark"], found.Number("free")<<10, found.Text("elsewhere")
	m.member.folder, m.member.unstartable, m.member.condemned = found.Text("folder"), found.Has("unstartable"), found.Has("condemned")
	return err
}

func (m *machine) reached() bool { return m.silence == nil }

// isControlPlane goes by what is on the host, and by its role only where that says nothing against it.
func (m *machine) isControlPlane() bool {
	onlyEtcd := m.HasRole(state.RoleEtcd) && !m.HasRole(state.RoleControlPlane)
	if m.pods[layout.Etcd].present && !onlyEtcd || m.pods[layout.APIServer].present {
		return true
	}
	isWorker := m.joined && !m.hasMemberFolder && m.certificate("admin.conf") == nil
	return m.HasRole(state.RoleControlPlane) && !isWorker
}

// isBare reports whether it lacks what kubeadm gave it, as when it has been rebuilt.
func (m *machine) isBare() bool {
	return !m.joined || m.cluster() == "" && m.unreadableCertificate == nil
}

func (m *machine) dataDir() string { return DataDir(m.pods[layout.Etcd].Pod) }

// DataDir returns the folder of etcd's data on the host. The Pod may be zero.
func DataDir(etcd settings.Pod) string { return cmp.Or(etcd.Path("data-dir"), layout.EtcdDataDir) }

// certificate returns the first in a file of that name, or nil.
func (m *machine) certificate(file string) *x509.Certificate {
	for _, c := range m.certificates {
		if path.Base(c.Path) == file && path.Base(path.Dir(c.Path)) != "etcd" {
			return c.X509
		}
	}
	return nil
}

// cluster returns the ID of the cluster whose CA it has, or "".
func (m *machine) cluster() string {
	if ca := m.certificate("ca.crt"); ca != nil {
		return kube.ClusterIDOf(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}))
	}
	return ""
}

// KubeletCertificate is the file in which a kubelet keeps the one that it rotates.
const KubeletCertificate = "kubelet-client-current.pem"

// nodeName may differ from the name under which the operator knows the host.
func (m *machine) nodeName() string {
	if c := cmp.Or(m.certificate(KubeletCertificate), m.certificate("kubelet.conf")); c != nil {
		if name, isNode := strings.CutPrefix(c.Subject.CommonName, "system:node:"); isNode {
			return name
		}
	}
	return cmp.Or(m.Facts[NodeFact], m.Name)
}

func (m *machine) note(fact, value string) {
	if m.Facts == nil {
		m.Facts = map[string]string{}
	}
	m.Facts[fact] = value
}
