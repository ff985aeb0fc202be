package discover

import (
	"maps"
	"testing"
)

func TestParseInitialCluster(t *testing.T) {
	got := parseInitialCluster("cp1=https://192.0.2.1:2380,cp2=https://[2001:db8::2]:2380,junk")
	if want := map[string]string{"cp1": "192.0.2.1", "cp2": "2001:db8::2"}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
