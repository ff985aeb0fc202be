//go:build e2e

package e2e

import (
	"errors"
	"os"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

// pillarFile gives orchd a pillar, and returns the way to rewrite it.
func pillarFile(t *testing.T, l *lab.Lab) (write func(string)) {
	path := writeFile(t, "pillar.yaml", "{}")
	l.AddToConfig("pillar: {files: [" + path + "]}")
	return func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func maxPods(l *lab.Lab, node string) string {
	return l.Kubectl("get", "node", node, "-o", "jsonpath={.status.capacity.pods}")
}

func TestReconfigureRefusesBeforeItChangesAnything(t *testing.T) {
	l := lab.Open(t)
	setPillar, watcher := pillarFile(t, l), l.Watch()
	wantProblems(t, l)
	wantNoChange(t, l, "run", "reconfigure")
	for pillar, cause := range map[string]string{
		"kubeadm: {apiServer: {extraArgs: {event-tll: 2h}}}":                           "unknown flag: --event-tll",
		"kubeadm: {etcd: {local: {extraArgs: [{name: snapshot-count, value: many}]}}}": `invalid value "many"`,
		"kubeadm: {apiServer: {extraArgs: {service-cluster-ip-range: 10.0.0.0/16}}}":   "cannot be changed safely",
		"kubeadm: {networking: {podSubnet: 10.0.0.0/16}}":                              "cannot be changed safely",
		"kubeadm: {scheduler: {extraVolumes: {a: {hostPath: /no, mountPath: /a}}}}":    "would mount /no, which is not there",
		"kubelet: {maxPod: 150}": "unknown field",
	} {
		setPillar(pillar)
		wantSaid(t, l.Orchd(3, "run", "reconfigure"), cause)
	}
	if cordoned := watcher.Cordoned(); len(cordoned) > 0 {
		t.Errorf("orchd cordoned %v", cordoned)
	}
}

func TestReconfigureSurvivesBeingKilledAndCanBeRolledBack(t *testing.T) {
	l := openLong(t)
	l.Undo(func() { forgetRuns(t, l) })
	kubeadmBefore, kubeletBefore := configMap(l, "kubeadm-config"), configMap(l, "kubelet-config")
	pillarFile(t, l)(`kubeadm: {apiServer: {extraArgs: {event-ttl: 2h}}}
kubelet: {maxPods: 150}
groups: {big: {target: worker3, kubelet: {maxPods: 200}}}`)
	before, watcher := marksOnNodes(t, l), l.Watch()

	wantSaid(t, l.Orchd(0, "plan", "reconfigure"), "+ - --event-ttl=2h", "+maxPods: 150", "+maxPods: 200")
	wantKills(t, l.OrchdUnderKills(4, "run", "reconfigure"))
	for _, node := range lab.ControlPlanes {
		if !strings.Contains(flagsOf(l, node, "kube-apiserver"), "--event-ttl=2h") {
			t.Errorf("the API server on %s lacks the flag", node)
		}
	}
	for node, want := range map[string]string{"cp1": "150", "worker1": "150", "worker3": "200"} {
		if got := maxPods(l, node); got != want {
			t.Errorf("%s takes %s pods, want %s", node, got, want)
		}
	}
	if !strings.Contains(configMap(l, "kubeadm-config"), "event-ttl") || !strings.Contains(configMap(l, "kubelet-config"), "maxPods: 150") {
		t.Error("the ConfigMaps lack the settings")
	}
	wantProblems(t, l)
	wantNoChange(t, l, "run", "reconfigure")

	l.Orchd(0, "rollback")
	if configMap(l, "kubeadm-config") != kubeadmBefore || configMap(l, "kubelet-config") != kubeletBefore {
		t.Error("the ConfigMaps are not as they were")
	}
	if maxPods(l, "worker3") != "110" || strings.Contains(flagsOf(l, "cp1", "kube-apiserver"), "--event-ttl") {
		t.Error("the settings are not as they were")
	}
	wantReboots(t, watcher)
	wantMarks(t, l, before, butForHistory)
}

func TestAHostRevertsABadFlagByItself(t *testing.T) {
	const host, manifest = "cp2", manifests + "kube-apiserver.yaml"
	for _, name := range []string{"orchd is killed", "the power fails too"} {
		t.Run(name, func(t *testing.T) {
			l := openLong(t)
			l.ExpectLostCalls()
			l.Undo(func() { forgetRuns(t, l) })
			pillarFile(t, l)("kubeadm: {apiServer: {extraArgs: {audit-policy-file: /nowhere.yaml}}}")
			marks, old, published := marksOnNodes(t, l), l.On(host, "cat", manifest), configMap(l, "kubeadm-config")
			awaitManifest := func(what string, isOld bool) {
				l.Await(what, func() error {
					if (l.On(host, "cat", manifest) == old) != isOld {
						return errors.New("not yet")
					}
					return nil
				})
			}

			orchd := l.Start("run", "reconfigure", "--limit", host, "revert_after=60s")
			awaitManifest("the swap", false)
			orchd.Signal(os.Kill)
			orchd.Wait()
			wantProblems(t, l, "drift", "drift cp1", "drift cp3", "run", "unfinished "+host)
			if name == "the power fails too" {
				l.Crash(host)
				l.Boot(host)
			}
			awaitManifest("the revert", true)
			l.Await("the API server", func() error {
				if l.On(host, "sh", "-c", "curl -sk https://127.0.0.1:6443/readyz || :") != "ok" {
					return errors.New("it is not ready")
				}
				return nil
			})

			wantSaid(t, l.Orchd(1, "resume"), host+" has put the old kube-apiserver back", "/nowhere.yaml")
			l.Orchd(0, "rollback")
			if configMap(l, "kubeadm-config") != published {
				t.Error("the ConfigMap has changed")
			}
			wantMarks(t, l, marks, butForHistory)
		})
	}
}

func TestDriftIsShownAlwaysAndMendedOnRequest(t *testing.T) {
	l := openLong(t)
	l.Undo(func() {
		forgetRuns(t, l)
		l.On("worker1", "rm", "-f", specFile)
	})
	pillarFile(t, l)("groups: {edge: {target: worker1, spec: {files: {" + specFile + ": {content: one}}}}}")
	l.On("worker1", "sh", "-c", "printf one >"+specFile)
	l.Orchd(0, "adopt")
	wantProblems(t, l)
	watcher := l.Watch()

	l.On("worker1", "sh", "-c", "printf two >"+specFile)
	l.On("worker2", "sh", "-c", "echo 'maxPods: 250' >>"+kubeletConfig)
	l.On("cp1", "sed", "-i", "s/^    - kube-scheduler$/&\\n    - --v=3/", manifests+"kube-scheduler.yaml")
	wantProblems(t, l, "drift cp1", "drift worker1", "drift worker2")
	wantNoChange(t, l, "run", update)
	wantSaid(t, l.Orchd(3, "run", "reconfigure"), "discard_edits=true")

	l.Orchd(0, "run", "reconfigure", "discard_edits=true", "--limit", "cp1")
	l.Orchd(0, "run", update, "drift=true")
	wantReboots(t, watcher, "worker1", "worker2")
	wantProblems(t, l)
}
