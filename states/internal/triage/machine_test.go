package triage

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestTheMarksOfTheFirstFormatAreFound(t *testing.T) {
	const run = "20261231-005837-y54i"
	script := exec.CommandContext(t.Context(), "sh", "-c", PodFunctions+controlPlaneScript)
	script.Env = append(os.Environ(), "ORCHD_DATA=../../../testdata/formats/rescue-v1", "ORCHD_ENDPOINT=")
	output, err := script.Output()
	found := ParseAnswer(string(output))
	if want := []string{run, run + "/old", run + "/swapped", run + "/worked", "unfinished", "untidy"}; err != nil || !slices.Equal(found["mark"], want) || found.Has("folder") {
		t.Errorf("got %s, %v; want the marks %q", output, err, want)
	}
}
