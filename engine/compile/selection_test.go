package compile

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"orchd/engine/plan"
	"orchd/engine/state"
)

const selective = `
max_down: 30%
let: {stale: "${{ hosts.filter(h, h.needs_update).map(h, h.name) }}"}
states:
  check: {precheck: true, target: "*", say: check}
  once: {say: "${{ size(hosts) }}"}
  roll:
    target: "*"
    when: host.name in vars.stale
    partition: host.zone
    leave_out: "host.name.endsWith('7') ? 'unlucky' : ''"
    batch: "${{ host.needs_update ? '50%' : 3 }}"
    steps:
      - say: ${{ host.name }} of ${{ size(vars.stale) }}
      - {host.reboot: , when: host.group == 'edge'}
  later: {target: "*", say: later}
`

// assignments has a line for each task whose host passes keep, with its state, partition and batch.
func assignments(p *plan.Plan, keep func(*state.Host) bool) []string {
	var lines []string
	for _, s := range p.States {
		for _, partition := range s.Partitions {
			for _, task := range partition.Tasks {
				if s.Precheck || !s.Targeted || keep(task.Host) {
					lines = append(lines, fmt.Sprint(s.Name, " ", partition.Name, " ", partition.Batch, " ", describeTask(task)))
				}
			}
		}
	}
	slices.Sort(lines)
	return append(lines, p.Refusals...)
}

func TestSelectionChangesOnlyWhichHostsRun(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		must(0, seed.Value.Set("1"))
	}
	s := scene{main: selective, pillar: "groups: {edge: {target: 'G@zone:a'}}"}
	o := must(s.load(t))
	rapid.Check(t, func(r *rapid.T) {
		s.Hosts = workers(rapid.IntRange(1, 20).Draw(r, "hosts"))
		var names []string
		for i, host := range s.Hosts {
			host.NeedsUpdate, host.Self = rapid.Bool().Draw(r, "stale"), i == 2
			host.Down = rapid.SampledFrom([]string{"", "", "", "not Ready"}).Draw(r, "down")
			if i == 0 || rapid.Bool().Draw(r, "selected") {
				names = append(names, host.Name)
			}
		}
		inputs := s.inputs(t)
		full := must(o.Compile(inputs))
		inputs.Limit = "L@" + strings.Join(names, ",")
		inputs.OnlyGroups = rapid.SampledFrom([][]string{nil, {"edge"}}).Draw(r, "groups")
		want := assignments(full, func(host *state.Host) bool {
			return slices.Contains(names, host.Name) && (inputs.OnlyGroups == nil || host.Group == "edge")
		})
		got := assignments(must(o.Compile(inputs)), func(*state.Host) bool { return true })
		if diff := cmp.Diff(want, got); diff != "" {
			r.Fatalf("-full +selected:\n%s", diff)
		}
	})
}
