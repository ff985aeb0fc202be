package expr

import (
	"fmt"
	"strings"
	"testing"

	"orchd/engine/state"
)

func TestLimitsLeaveRoomForFiveThousandHosts(t *testing.T) {
	var world World
	for i := range 5000 {
		world.Hosts = append(world.Hosts, &state.Host{Name: fmt.Sprint("worker-", i), Roles: []string{"worker", "ingress"}})
	}
	for _, source := range []string{
		"hosts.map(h, string(h.name)).sort()",
		"hosts.sortBy(h, h.name).map(h, h.name)",
		"hosts.map(h, h.zone).distinct().map(z, lists.range(5000))[0]",
		"hosts.filter(h, h.name.matches('^worker-[0-9]+$')).map(h, h.name)",
		"[hosts.map(h, h.zone)].map(zones, hosts.filter(h, h.zone in zones))[0].map(h, h.name)",
		"[hosts.map(h, h.roles)].map(l, hosts.filter(h, h.roles in l))[0].map(h, h.name)",
		"hosts.map(h, h.roles).distinct().map(roles, lists.range(5000))[0]",
		"[{'names': hosts.map(h, h.name)}].map(m, hosts.filter(h, m != {} && dyn(m) != null))[0].map(h, h.name)",
		"[[lists.range(1000), lists.range(1000).reverse()]].map(l, hosts.filter(h, l[0] != l[1]))[0].map(h, h.name)",
	} {
		if node, faults := evaluate(t, source, world); faults != nil || len(node.Items) != 5000 {
			t.Errorf("%s gave %d items, %v", source, len(node.Items), faults)
		}
	}
}

func TestOneCallCannotOutrunTheCostLimit(t *testing.T) {
	manyTimes := "[lists.range(9000)].map(l, l.map(i, l))[0]"
	shared := "[1]" + strings.Repeat(".map(a, [a, a, a, a, a, a, a, a])", 14)
	for _, source := range []string{
		shared + " == " + shared,
		shared + " != " + shared,
		"optional.of({1: " + shared + "}) == optional.of({1: " + shared + "})",
		shared + " in [" + shared + "]",
		"[" + shared + ", " + shared + "].distinct().size()",
		"{1: 1, 2: " + shared + "} == {1: 2, 2: " + shared + "}",
		"[lists.range(28)].map(l, lists.range(2500).map(i, l + [i]).distinct().size())",
		"[lists.range(200000)].map(l, lists.range(100000).all(i, l == l))",
		"['xxxxxxxxxxxxxxxx']" + strings.Repeat(".map(a, a.replace('x', a))", 4),
		"[lists.range(9000).map(i, 'xxxxxxxxxx')].map(l, l.join(l.join()))",
		"lists.range(900000).distinct()",
		manyTimes + ".flatten()",
		"'%s'.format([" + manyTimes + "])",
	} {
		if _, faults := evaluate(t, source, World{}); !strings.Contains(faults.Error(), "cost limit") {
			t.Errorf("%s gave %v", source, faults)
		}
	}
}

func TestCallsThatArePricedInAdvanceWork(t *testing.T) {
	const source = "['aba'.replace('a', 'c'), dyn('aba').replace('a', 'c', 1), ['a', 'b'].join(), dyn(['a', 'b']).join('-'), " +
		"[[1], [2]].flatten(), [[[1]]].flatten(2), dyn([1, 1]).distinct(), '%d!'.format([1])]"
	if node, faults := evaluate(t, source, World{}); faults != nil || string(node.JSON()) != `["cbc","cba","ab","a-b",[1,2],[1],[1],"1!"]` {
		t.Errorf("got %s, %v", node.JSON(), faults)
	}
	const comparisons = "[[1] == [1], [1] == [2], [1] != [1], 'a' != 'b', dyn(1) == 1.0, dyn('a') == null, [1] in [[1]], 'a' in {'b': 1}]"
	if node, faults := evaluate(t, comparisons, World{}); faults != nil || string(node.JSON()) != `[true,false,false,true,true,false,true,false]` {
		t.Errorf("got %s, %v", node.JSON(), faults)
	}
	if _, faults := evaluate(t, "1 in dyn(1)", World{}); !strings.Contains(faults.Error(), "no such overload") {
		t.Errorf("got %v", faults)
	}
	if _, faults := evaluate(t, "dyn(1).join('-')", World{}); !strings.Contains(faults.Error(), "no such overload") {
		t.Errorf("got %v", faults)
	}
}
