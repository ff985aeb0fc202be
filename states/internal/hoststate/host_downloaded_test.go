package hoststate

import (
	"strings"
	"testing"
	"time"

	"orchd/engine/state"
)

func TestImagesArePulledForTheStaticPodsThatLaterStepsWrite(t *testing.T) {
	f := newFixture(t)
	pod := "kind: Pod\nspec: {initContainers: [{image: init:1}], containers: [{image: vip:2}, {image: local:1, imagePullPolicy: Never}]}"
	step := &hostDownloaded{machines: f, Images: []string{"extra:3", "vip:2"}, Timeout: time.Minute}
	f.call.Run.Steps = func(*state.Host) []state.State {
		return []state.State{
			&fileManaged{Path: "/etc/kubernetes/manifests/done.yaml", Content: new(strings.ReplaceAll(pod, "vip", "earlier"))},
			step,
			&filesManaged{Files: map[string]managedEntry{"/etc/kubernetes/manifests/vip.yaml": {Content: &pod}, "/etc/gone": {Absent: true}}},
			&fileManaged{Path: "/etc/notes.yaml", Content: new(strings.ReplaceAll(pod, "vip", "elsewhere"))},
		}
	}
	f.Fake("crictl", `[ "$5" = pull ]`)
	if note := f.check(step).Note; note != "has the images extra:3, init:1, vip:2" || strings.Count(f.Read("/calls"), "unix:///run/crio.sock pull") != 3 {
		t.Errorf("got %q after\n%s", note, f.Read("/calls"))
	}

	f.Fake("crictl", `echo "pull access denied"; exit 1`)
	if f.check(step); len(f.warnings) != 3 || !strings.Contains(f.warnings[0], "extra:3 cannot be pulled: the registry wants a login") {
		t.Errorf("got the warnings %q", f.warnings)
	}
	f.Fake("crictl", `echo "no such host"; exit 1`)
	_, err := step.Check(t.Context(), f.call)
	wantError(t, err, "extra:3 cannot be pulled: no such host")
	// The other files of the change may be what lets the host reach the registry.
	step.Images, f.warnings = nil, nil
	if f.check(step); len(f.warnings) != 2 {
		t.Errorf("got the warnings %q", f.warnings)
	}
	wantError(t, (&hostDownloaded{Images: []string{"--creds=x"}}).Validate(), "is not the name of an image")
}
