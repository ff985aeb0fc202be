package expr

import (
	"os"
	"regexp"
	"testing"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	"github.com/google/go-cmp/cmp"

	"orchd/engine/state"
)

func TestTheManualGivesEachHostFieldItsTypeAndMeaning(t *testing.T) {
	page, err := os.ReadFile("../../../docs/hosts.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (\\w+) \\| \\S.* \\|$").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = row[2]
	}

	words := map[string]string{
		"string": "text", "bool": "boolean", "int": "number", "list": "list", "map": "map", "google.protobuf.Timestamp": "time",
	}
	empty := newMap(nil, nil)
	host := hostObject(&state.Host{}, hostSpec{empty, empty}, false).(traits.Mapper)
	seen := map[string]string{}
	for keys := host.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		seen[string(key.(types.String))] = words[host.Get(key).Type().TypeName()]
	}
	if diff := cmp.Diff(seen, documented); diff != "" {
		t.Errorf("the fields that expressions see (-) and those of docs/hosts.md (+):\n%s", diff)
	}
}
