package upgrade

import (
	"strings"
	"testing"
)

// versions reads "a=1.33.4 b=1.34.3". A version that cannot be read is unknown.
func versions(text string) map[string]*Version {
	all := map[string]*Version{}
	for pair := range strings.FieldsSeq(text) {
		name, version, _ := strings.Cut(pair, "=")
		all[name] = Oldest(version)
	}
	return all
}

func TestJudge(t *testing.T) {
	const old, half, done = "a=1.33.4 b=1.33.4", "a=1.34.3 b=1.33.4", "a=1.34.3 b=1.34.3"
	for name, c := range map[string]struct{ planes, kubelets, target, movePlanes, moveKubelets, want string }{
		"a minor":              {old, "w=1.33.4", "1.34.3", "a b", "w", ""},
		"a patch":              {old, "w=1.33.4", "1.33.10", "a b", "w", ""},
		"half done":            {half, "w=1.33.4", "1.34.3", "a b", "w", ""},
		"control planes alone": {old, "w=1.33.4", "1.34.3", "a b", "", ""},
		"workers afterwards":   {done, "w=1.33.4", "1.34.3", "", "w", ""},
		"a vendor's mark":      {"a=v1.34.3-vendor.1", "w=v1.34.3+abc", "1.34.3", "", "", ""},
		"a candidate":          {"a=v1.34.0-rc.1", "", "1.34.0", "a", "", ""},
		"a skipped minor":      {half, "", "1.35.0", "a b", "", "skip a minor version on b (1.33.4); upgrade to 1.34 first"},
		"a downgrade":          {half, "", "1.33.4", "a b", "", "downgrade for the control plane on a (1.34.3)"},
		"a patch downgrade":    {old, "w=1.33.10", "1.33.9", "a b", "", "downgrade for the kubelet on w (1.33.10)"},
		"workers first":        {old, "w=1.33.4", "1.34.3", "", "w", "newer than the API server on a (1.33.4), b (1.33.4)"},
		"one control plane":    {old, "a=1.33.4", "1.34.3", "a", "a", "newer than the API server on b (1.33.4)"},
		"left three behind":    {old, "w=1.31.0", "1.34.3", "a b", "", ""},
		"left four behind":     {old, "w=1.30.0", "1.34.3", "a b", "", "more than 3 minor versions ahead of the kubelet on w"},
		"a kubelet skips":      {old, "w=1.32.0", "1.34.3", "a b", "w", "skip a minor version for the kubelet on w"},
		"and has no other way": {done, "w=1.32.0", "1.34.3", "", "w", "the kubelet skips a minor version on w"},
		"an unknown version":   {"a=latest", "", "1.34.3", "a", "", "cannot tell the version of the control plane on a"},
	} {
		cluster := Cluster{ControlPlanes: versions(c.planes), Kubelets: versions(c.kubelets)}
		warning, err := cluster.Judge(Move{Oldest(c.target), strings.Fields(c.movePlanes), strings.Fields(c.moveKubelets)})
		got, onlyWarns := warning, strings.HasPrefix(c.want, "the kubelet skips")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || (err == nil) != (c.want == "" || onlyWarns) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, %v; want %q", name, warning, err, c.want)
		}
	}
}

func TestKubeletsWaitForEveryAPIServerAndForApply(t *testing.T) {
	target, old := Oldest("1.34.3"), Oldest("1.33.4")
	for _, c := range []struct {
		configured *Version
		planes     string
		ready      bool
	}{
		{target, "a=1.34.3 b=1.34.3", true}, {target, "a=1.34.3 b=1.33.4", false}, {target, "a=1.34.3 b=", false}, {old, "a=1.34.3", false},
	} {
		if err := (Cluster{Configured: c.configured, ControlPlanes: versions(c.planes)}).ReadyForKubelets(target); (err == nil) != c.ready {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestATargetIsAWholeRelease(t *testing.T) {
	for text, valid := range map[string]bool{
		"1.34.3": true, "v1.34.0": true, "1.34": false, "1.34.3-1.1": false, "1.034.3": false, "2.0.0": false, "1.34.3; id": false, "1.34.3\n": false,
	} {
		if _, err := ParseTarget(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
