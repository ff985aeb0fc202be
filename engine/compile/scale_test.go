package compile

import (
	"fmt"
	"strings"
	"testing"
)

func TestHostsShareStepsThatDoNotDependOnThem(t *testing.T) {
	tasks := must(scene{pillar: "a: b", main: `
states:
  all: {target: "w*", steps: [{say: "${{ pillar.a }}", when: host.up}, {say: "${{ host.name }}"}]}
`}.compile(t)).States[0].Partitions[0].Tasks
	if first, second := tasks[0].Steps, tasks[1].Steps; first[0] != second[0] || first[1] == second[1] {
		t.Errorf("steps %v and %v", first, second)
	}
}

// BenchmarkCompile has 20 steps, each with an expression that differs from host to host.
func BenchmarkCompile(b *testing.B) {
	var main strings.Builder
	main.WriteString("states:\n  all:\n    target: ${{ hosts.filter(h, h.up) }}\n    batch: 10%\n    steps:\n")
	for i := range 20 {
		fmt.Fprintf(&main, "      - cmd.run: {script: run, env: {A: \"${{ pillar.unit + host.name + '%d' }}\"}}\n", i)
	}
	for _, hosts := range []int{500, 5000} {
		b.Run(fmt.Sprint(hosts, "-hosts"), func(b *testing.B) {
			s := scene{main: main.String(), pillar: "unit: nginx", Inputs: Inputs{Hosts: workers(hosts)}}
			o, inputs := must(s.load(b)), s.inputs(b)
			b.ReportAllocs()
			for b.Loop() {
				must(o.Compile(inputs))
			}
		})
	}
}
