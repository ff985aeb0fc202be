package rescuestate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
)

func manifestOf(pod, tag string, flags ...string) []byte {
	return fmt.Appendf(nil, "spec: {containers: [{name: %s, image: 'r/%[1]s:%s', command: [%[1]s, %[3]s]}]}", pod, tag, strings.Join(flags, ", "))
}

func TestTheMostAlikeManifestIsTriedFirstAndAHarmfulOneNever(t *testing.T) {
	const encrypts = "--encryption-provider-config=/e"
	server := func(tag string, flags ...string) []byte { return manifestOf(layout.APIServer, tag, flags...) }
	broken := server("v1.33.4", encrypts, "--edit=1", "--typo=1")
	var got []string
	for _, c := range rank(layout.APIServer, broken, nil, []candidate{
		{origin: "the same", text: broken},
		{origin: "without the edit", text: server("v1.33.4", encrypts)},
		{origin: "an older version", text: server("v1.32.0", encrypts, "--edit=1")},
		{origin: "without encryption", text: server("v1.33.4", "--edit=1")},
		{origin: "with other data", text: server("v1.33.4", encrypts, "--edit=1", "--etcd-prefix=/old")},
		{origin: "missing"},
		{origin: "with the edit", text: server("v1.33.4", encrypts, "--edit=1")},
		{origin: "that again", text: server("v1.33.4", encrypts, "--edit=1")},
	}, true) {
		got = append(got, c.origin)
	}
	if want := []string{"with the edit", "without the edit"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoManifestLetsAMemberFoundAnEmptyCluster(t *testing.T) {
	fit := rank(layout.Etcd, nil, nil, []candidate{{text: manifestOf(layout.Etcd, "3.5.21-0", "--initial-cluster-state=new")}}, false)
	if text := string(fit[0].text); !strings.Contains(text, "--initial-cluster-state=existing") || strings.Contains(text, "=new") {
		t.Errorf("got %s", text)
	}
}

func TestNoKindActsWithoutADiagnosis(t *testing.T) {
	h := &state.Host{Name: "cp1", Roles: []string{state.RoleControlPlane, state.RoleEtcd}}
	for _, kind := range Kinds(nil) {
		if kind.Traits.Has(state.Looks) {
			continue
		}
		if _, err := kind.New().Check(t.Context(), &state.Call{Run: &state.Run{Hosts: []*state.Host{h}}, Host: h}); !errors.Is(err, state.ErrPermanent) {
			t.Errorf("%s gives %v", kind.Name, err)
		}
	}
}
