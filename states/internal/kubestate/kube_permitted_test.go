package kubestate

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/kubetest"
)

func TestPermittedListsAllThatThisRunLacks(t *testing.T) {
	f := newFixture(t)
	f.run.Uses = map[string][]*state.Host{"host.reboot": nil, "kube.cordon": nil, "cmd.run": nil}
	f.With(func(o *kubetest.Objects) { o.Denied = []string{"daemonsets"} })
	f.passes("kube.permitted", "", "7 permissions granted")

	f.With(func(o *kubetest.Objects) { o.Denied = []string{"nodes", "leases"} })
	f.fails("kube.permitted", "", "lacks 6 permissions", "patch nodes (for host.reboot, kube.cordon)",
		"update leases.coordination.k8s.io/orchd -n kube-system (for the cluster lock)")
}

// Each kind is run for real, and may make only the calls that it declares.
func TestEveryKindDeclaresItsAPICalls(t *testing.T) {
	for _, k := range kinds(nil, nil) {
		t.Run(k.Name, func(t *testing.T) {
			f := newFixture(t)
			f.addControlPlane("cp1", f.Home.Listener.Addr().String())
			f.AddPods(kubetest.Pod("web-1", "cp1"))
			must(t, f.client.Cordon(t.Context(), "cp1", "earlier", true))
			f.planDrains()
			f.run.Steps = func(*state.Host) []state.State { return []state.State{&drain{}} }
			f.With(func(o *kubetest.Objects) {
				o.Requests = nil
				// What a kind does only after asking is no need of it, so the answer is no.
				if k.Name != "kube.permitted" {
					o.Denied = []string{"nodes", "pods", "poddisruptionbudgets"}
				}
				o.Evict = func(*corev1.Pod) int { return http.StatusTooManyRequests }
			})
			if _, err := f.do(f.state(k.Name), "cp1"); err != nil && k.Name != "kube.drain" && k.Name != "kube.drain_broken" {
				t.Fatal(err)
			}
			f.With(func(o *kubetest.Objects) {
				for _, request := range o.Requests {
					declared := slices.ContainsFunc(k.Needs, func(p kube.Permission) bool { return allows(p, request) })
					if !declared && !strings.HasSuffix(request, "/selfsubjectaccessreviews") {
						t.Errorf("undeclared: %s", request)
					}
				}
			})
		})
	}
}

func allows(p kube.Permission, request string) bool {
	method, path, _ := strings.Cut(request, " ")
	switch {
	case method != map[string]string{"get": "GET", "list": "GET", "watch": "WATCH", "create": "POST", "patch": "PATCH"}[p.Verb]:
		return false
	case p.Path != "":
		return path == p.Path
	case p.Verb == "list", p.Verb == "watch":
		return strings.HasSuffix(path, "/"+p.Resource)
	}
	return strings.Contains(path, "/"+p.Resource+"/") && strings.HasSuffix(path, p.Subresource)
}

func TestKindsCanBeBuiltWithoutASite(t *testing.T) {
	for _, k := range Kinds(nil, nil) {
		if validator, validates := k.New().(state.Validator); validates {
			must(t, validator.Validate())
		}
	}
}
