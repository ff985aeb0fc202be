package settings

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
)

func fromYAML(t *testing.T, text string) json.RawMessage {
	t.Helper()
	document, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

const published = `{apiVersion: kubeadm.k8s.io/v1beta4, networking: {serviceSubnet: 10.96.0.0/12}, future: 1,
  apiServer: {certSANs: [a], extraArgs: [{name: v, value: "2"}, {name: issuer, value: a}, {name: issuer, value: b}]}}`

func TestThePillarIsLaidOverKubeadmsNamedLists(t *testing.T) {
	const issuers = "{name: issuer, value: a}, {name: issuer, value: b}"
	for overlay, want := range map[string]string{
		"{v: 4, on-off: true}":                                 `[{name: v, value: "4"}, ` + issuers + `, {name: on-off, value: "true"}]`,
		"[{name: v, value: 4}]":                                `[{name: v, value: "4"}, ` + issuers + "]",
		"{issuer: null, absent: null}":                         `[{name: v, value: "2"}]`,
		"[{name: v, value: null}]":                             "[" + issuers + "]",
		"[{name: issuer, value: c}, {name: issuer, value: d}]": `[{name: v, value: "2"}, {name: issuer, value: c}, {name: issuer, value: d}]`,
		"{v: null, issuer: null}":                              "null",
		"null":                                                 `[{name: v, value: "2"}, ` + issuers + "]",
	} {
		pillar := fromYAML(t, "{scheduler: null, networking: {serviceSubnet: 10.96.0.0/12}, apiServer: {extraArgs: "+overlay+"}}")
		got, err := overKubeadm(fromYAML(t, published), pillar)
		if err != nil {
			t.Fatal(err)
		}
		wanted, _ := set(fromYAML(t, published), "apiServer.extraArgs", fromYAML(t, want))
		if diff := differences(got, wanted); len(diff) > 0 {
			t.Errorf("%s gives %s, which differs in %q", overlay, got, diff)
		}
		if again, _ := overKubeadm(got, pillar); len(differences(again, got)) > 0 {
			t.Errorf("%s changes it a second time, to %s", overlay, again)
		}
	}
}

func TestAnOlderKubeadmGetsItsFlagsAsAMap(t *testing.T) {
	got, err := overKubeadm(fromYAML(t, "{apiVersion: kubeadm.k8s.io/v1beta3, scheduler: {extraArgs: {a: b}}}"), fromYAML(t, "scheduler: {extraArgs: [{name: v, value: 2}]}"))
	if flags := at(got, "scheduler.extraArgs"); err != nil || string(flags) != `{"a":"b","v":"2"}` {
		t.Errorf("got %s, %v", flags, err)
	}
}

func TestWhatThePillarCannotAskIsRefused(t *testing.T) {
	for overlay, cause := range map[string]string{
		"networking: {serviceSubnet: 10.0.0.0/8}":                                    "kubeadm.networking.serviceSubnet cannot be changed safely",
		"networking: {serviceSubnet: null}":                                          "cannot be changed safely",
		"apiserver: {extraArgs: {v: 2}}":                                             "kubeadm.apiserver.extraArgs.v",
		"apiServer: {certSANs: [b]}":                                                 "renew-certs sans=",
		"apiServer: {extraArgs: {--v: 2}}":                                           "without dashes",
		"apiServer: {extraArgs: {v: [1, 2]}}":                                        "needs a single value",
		"apiServer: {extraArgs: [--v=2]}":                                            "expected a map by name",
		"apiServer: {extraVolumes: {a: {hostPath: /a}}}":                             "needs a hostPath and a mountPath",
		"apiServer: {extraVolumes: {a: {hostPath: /a, mountPath: /a, readonly: 1}}}": `unknown key "readonly"`,
	} {
		_, err := overKubeadm(fromYAML(t, published), fromYAML(t, overlay))
		wantError(t, err, cause)
	}
	_, err := ParsePillar(fromYAML(t, "groups: {a: {kubelet: [maxPods]}}"))
	wantError(t, err, "groups.a.kubelet must be a map")
}

func TestAKubeletIsHeldAgainstTheConfigMapAndThePillar(t *testing.T) {
	const base = "kind: KubeletConfiguration, syncFrequency: 0s, memorySwap: {}, evictionHard: {nodefs.available: 10%}"
	for _, c := range []struct {
		name, pillar, file string
		report             KubeletReport
		settings, edits    []string
		refusal            string
	}{
		{name: "what kubeadm adds for a node", file: "resolvConf: /run/resolv.conf, logging: {verbosity: 0}, crashLoopBackOff: {}"},
		{name: "a duration as kubeadm spells it", pillar: "kubelet: {shutdownGracePeriod: 2m}", file: "shutdownGracePeriod: 2m0s"},
		{name: "the group wins", pillar: "{kubelet: {maxPods: 150}, groups: {big: {kubelet: {maxPods: 200}}}}", file: "maxPods: 150", settings: []string{"maxPods"}},
		{name: "null removes", pillar: "kubelet: {evictionHard: null}", settings: []string{"evictionHard.nodefs.available"}},
		{name: "a hand edit", file: "maxPods: 250", settings: []string{"maxPods"}, edits: []string{"maxPods"}, refusal: "discard_edits=true"},
		{name: "a zero that kubeadm leaves out", pillar: "kubelet: {readOnlyPort: 0}"},
		{name: "a patch", file: "maxPods: 250", report: KubeletReport{patched: patchedKeys([]byte(`[{"op": "add", "path": "/maxPods", "value": 250}]`))}},
		{name: "not restarted", report: KubeletReport{newer: true}, settings: []string{notRestarted}},
		{name: "unsafe", pillar: "kubelet: {cgroupDriver: systemd}", settings: []string{"cgroupDriver"}, refusal: "cannot be changed safely"},
		{
			name: "a flag wins", pillar: "kubelet: {maxPods: 150}", file: "maxPods: 150", refusal: "runs with --max-pods",
			report:   parseKubelet("argument=--config\nargument=" + layout.KubeletConfig + "\nargument=--max-pods=50\n"),
			settings: []string{"its flag --max-pods overrides maxPods"},
		},
	} {
		pillar, err := ParsePillar(fromYAML(t, c.pillar))
		if err != nil {
			t.Fatal(err)
		}
		configuration := Configuration{pillar: pillar, Kubelet: Document{published: fromYAML(t, "{"+base+"}")}}
		c.report.Config = []byte("{" + base + ", " + c.file + "}")
		change, err := configuration.KubeletChange(&state.Host{Name: "w", Group: "big"}, c.report)
		if err != nil || strings.Join(change.Settings, ",") != strings.Join(c.settings, ",") || strings.Join(change.Edits, ",") != strings.Join(c.edits, ",") {
			t.Errorf("%s: got %q with the edits %q, %v", c.name, change.Settings, change.Edits, err)
		}
		if refusal := change.Refusal("w", false); c.refusal != "" {
			wantError(t, refusal, c.refusal)
		} else if refusal != nil {
			t.Errorf("%s: %v", c.name, refusal)
		}
	}
}

func etcdPod(image string, flags ...string) []byte {
	return []byte("metadata: {name: etcd}\nspec:\n  containers:\n  - {name: etcd, image: " + image + ", command: [etcd, " + strings.Join(flags, ", ") + "]}\n")
}

func TestANewManifestKeepsTheMembersPeersAndImage(t *testing.T) {
	present := etcdPod("old", "--initial-cluster=a+b", "--initial-cluster-state=existing", "--log-level=warn", "--name=b", "--snapshot-count=5")
	published := etcdPod("new", "--initial-cluster=b", "--name=b", "--snapshot-count=10")
	wanted := etcdPod("new", "--initial-cluster=b", "--name=b", "--snapshot-count=20")
	change, err := manifestChange("etcd", present, published, wanted, []string{"flag --snapshot-count"})
	if err != nil {
		t.Fatal(err)
	}
	pod, _ := parsePod("etcd", change.New)
	got := [][]string{pod.container().Command, {pod.container().Image}, change.Settings, change.Edits}
	want := [][]string{
		{"etcd", "--initial-cluster=a+b", "--initial-cluster-state=existing", "--name=b", "--snapshot-count=20"}, {"old"},
		{"flag --log-level", "flag --snapshot-count"}, {"flag --log-level"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFlagOfThePillarsWinsOverKubeadmsOwn(t *testing.T) {
	const flag = "--watch-progress-notify-interval="
	change, err := manifestChange("etcd", etcdPod("a", flag+"5s"), etcdPod("a", flag+"5s"), etcdPod("a", flag+"10s"), nil)
	if err != nil || strings.Contains(string(change.New), "=5s") || len(change.Settings) != 1 {
		t.Errorf("got %q and\n%s%v", change.Settings, change.New, err)
	}
}

func TestTheFolderBehindEtcdsDataIsNeverChanged(t *testing.T) {
	mounting := func(folder, more string) []byte {
		return []byte(`spec: {containers: [{name: etcd, command: [etcd, --data-dir=/var/lib/etcd], volumeMounts: [{name: a, mountPath: /var/lib/etcd}, {name: b, mountPath: /b` +
			more + `}]}], volumes: [{name: a, hostPath: {path: ` + folder + `}}, {name: b, hostPath: {path: /b}}]}`)
	}
	usual := mounting("/var/lib/etcd", "")
	change, _ := manifestChange("etcd", mounting("/var/lib/etcd-from-backup", ""), usual, usual, nil)
	wantError(t, change.Refusal("cp1", true), "etcd would lose its data")
	change, _ = manifestChange("etcd", usual, usual, mounting("/var/lib/etcd", ", readOnly: true"), nil)
	if err := change.Refusal("cp1", false); err != nil || strings.Join(change.Settings, ",") != "mount /b" {
		t.Errorf("got %q, %v", change.Settings, err)
	}
}

func TestAPodIsProbedAtItsNamedPort(t *testing.T) {
	url, err := podHealth("a", []byte(`spec: {containers: [{name: a, ports: [{name: probe, containerPort: 6443}],
  readinessProbe: {httpGet: {host: "fd00::1", path: /readyz, port: probe, scheme: HTTPS}}}]}`))
	if err != nil || url != "https://[fd00::1]:6443/readyz" {
		t.Errorf("got %s, %v", url, err)
	}
}
