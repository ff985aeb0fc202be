package states

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	rbac "k8s.io/component-helpers/auth/rbac/validation"

	"orchd/modules/kube"
	"orchd/states/internal/configstate"
	"orchd/states/internal/kit"
	"orchd/states/internal/memberstate"
	"orchd/states/internal/recreatestate"
	"orchd/states/internal/settings"
)

const (
	updateRoles     = "examples/rbac/update.yaml"
	membershipRoles = "examples/rbac/membership.yaml"
	settingsRoles   = "examples/rbac/settings.yaml"
)

// A grant is a rule with one verb on one thing. Without a namespace it is a ClusterRole's.
type grant struct {
	namespace string
	rule      rbacv1.PolicyRule
}

func grantFor(p kube.Permission) grant {
	if p.Path != "" {
		return grant{rule: rbacv1.PolicyRule{Verbs: []string{p.Verb}, NonResourceURLs: []string{p.Path}}}
	}
	rule := rbacv1.PolicyRule{Verbs: []string{p.Verb}, APIGroups: []string{p.Group}, Resources: []string{path.Join(p.Resource, p.Subresource)}}
	if p.Name != "" {
		rule.ResourceNames = []string{p.Name}
	}
	return grant{p.Namespace, rule}
}

func (g grant) covers(other grant) bool {
	covered, _ := rbac.Covers([]rbacv1.PolicyRule{g.rule}, []rbacv1.PolicyRule{other.rule})
	return covered && (g.namespace == "" || g.namespace == other.namespace)
}

func (g grant) String() string {
	role, r := "the ClusterRole", g.rule
	if g.namespace != "" {
		role = "the Role in " + g.namespace
	}
	switch {
	case r.NonResourceURLs != nil:
		return fmt.Sprintf("%s: {nonResourceURLs: %v, verbs: %v}", role, r.NonResourceURLs, r.Verbs)
	case r.ResourceNames != nil:
		return fmt.Sprintf("%s: {apiGroups: %q, resources: %v, resourceNames: %v, verbs: %v}", role, r.APIGroups, r.Resources, r.ResourceNames, r.Verbs)
	}
	return fmt.Sprintf("%s: {apiGroups: %q, resources: %v, verbs: %v}", role, r.APIGroups, r.Resources, r.Verbs)
}

func readGrants(t *testing.T, name string) (grants []grant) {
	file, err := os.Open("../" + name)
	must(t, err)
	defer file.Close()
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var role rbacv1.Role
		if err = decoder.Decode(&role); errors.Is(err, io.EOF) {
			return grants
		}
		must(t, err)
		for _, rule := range role.Rules {
			for _, single := range rbac.BreakdownRule(rule) {
				grants = append(grants, grant{role.Namespace, single})
			}
		}
	}
}

func TestExampleRolesGrantWhatIsNeededAndNoMore(t *testing.T) {
	toPostEvents := []kube.Permission{{Verb: "create", Resource: "events", Namespace: "default"}}
	needs := map[string][]kube.Permission{updateRoles: slices.Concat(kube.ToLock, kube.ToWatch, kube.ToRevise, kube.ToKeepLedger, toPostEvents,
		kube.ToRunProbe, kube.ToGatherEvidence, settings.ToLoad)}
	needs[membershipRoles] = kube.ToReadProxyAccess
	membership := slices.Concat(memberstate.Kinds(nil), recreatestate.Kinds(nil))
	for _, kind := range kinds(nil, nil) {
		file := updateRoles
		if kind.Name == "etcd.removable" || slices.ContainsFunc(membership, func(k kit.Kind) bool { return k.Name == kind.Name }) {
			file = membershipRoles
		}
		if slices.ContainsFunc(configstate.Kinds(nil), func(k kit.Kind) bool { return k.Name == kind.Name }) {
			file = settingsRoles
		}
		needs[file] = append(needs[file], kind.Needs...)
	}
	for _, policy := range policies(nil) {
		needs[updateRoles] = append(needs[updateRoles], policy.Needs...)
	}
	needs[updateRoles] = slices.Concat(needs[updateRoles], kube.ToCount, kube.ToSeeLonghorn)
	var inForce []grant
	for _, file := range []string{updateRoles, membershipRoles, settingsRoles} {
		grants := readGrants(t, file)
		inForce = append(inForce, grants...)
		for _, permission := range needs[file] {
			if needed := grantFor(permission); !slices.ContainsFunc(inForce, func(g grant) bool { return g.covers(needed) }) {
				t.Errorf("in %s, add to %s", file, needed)
				inForce = append(inForce, needed)
			}
		}
		for _, granted := range grants {
			if !slices.ContainsFunc(needs[file], func(p kube.Permission) bool { return grantFor(p).covers(granted) }) {
				t.Errorf("in %s, remove from %s; or, if no kind makes that call, add it to this test's needs", file, granted)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
