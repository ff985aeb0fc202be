package catalog

import "testing"

func TestAnApprovalCoversTheBuiltinsThatDoTheSame(t *testing.T) {
	c := &Catalog{required: []string{"rescue"}}
	for name, want := range map[string]bool{"rescue": true, "restore": true, "undo-rescue": true, "rollback": false} {
		if c.NeedsApproval(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
