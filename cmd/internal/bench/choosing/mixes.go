package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"orchd/cmd/internal/sandbox/kubesim"
)

// The cluster. Its times are a fifteenth of a real one's, in which a host is dark for two minutes.
const (
	workers    = 200
	zones      = 3
	rebootTime = 8 * time.Second
	podStart   = 600 * time.Millisecond
	podStop    = 800 * time.Millisecond
	// nodeTime is the least that a node is out of service: its pods stop, it reboots, and its kubelet
	// and then its critical DaemonSet pod start.
	nodeTime = podStop + rebootTime + 2*podStart

	// With about ten pods each, the nodes are half full.
	podMilliCPU = 800
	mostPerNode = 16
)

// A mix is a kind of cluster.
type mix struct {
	name  string
	kinds []appKind
}

// An appKind describes so many apps, whose size and start time are drawn from ranges.
type appKind struct {
	name                string
	apps                int
	fewest, most        int
	quickest, slowest   time.Duration
	pinned              bool
	maxUnavailableAmong func(replicas int) int
}

func none(int) int             { return 0 }
func one(int) int              { return 1 }
func quarter(replicas int) int { return (replicas + 3) / 4 }

var mixes = []mix{
	{"stateless", []appKind{
		{"large", 40, 15, 40, time.Second, 3 * time.Second, false, quarter},
		{"small", 120, 2, 8, time.Second, 4 * time.Second, false, one},
		{"loose", 100, 1, 5, time.Second, 3 * time.Second, false, none},
	}},
	{"stateful", []appKind{
		{"database", 30, 3, 3, 4 * time.Second, 8 * time.Second, true, one},
		{"broker", 15, 3, 9, 4 * time.Second, 8 * time.Second, false, one},
		{"large", 40, 15, 40, time.Second, 3 * time.Second, false, quarter},
		{"small", 100, 2, 8, time.Second, 4 * time.Second, false, one},
		{"loose", 70, 1, 5, time.Second, 3 * time.Second, false, none},
	}},
	// Nothing ever waits for a budget here, so choosing cannot help.
	{"unbudgeted", []appKind{
		{"large", 40, 15, 40, time.Second, 3 * time.Second, false, none},
		{"loose", 220, 1, 7, time.Second, 3 * time.Second, false, none},
	}},
}

// workerName and zoneOf follow the sandbox, which deals its workers out to the zones in turn.
func workerName(i int) string { return fmt.Sprint("worker", i+1) }
func zoneOf(i int) int        { return i % zones }

// draw returns the apps of one cluster. Each has its replicas on different nodes, spread evenly over the zones.
func (m mix) draw(seed uint64) []kubesim.App {
	random := rand.New(rand.NewPCG(seed, 0))
	load := make([]int, workers)
	var apps []kubesim.App
	for _, kind := range m.kinds {
		for i := range kind.apps {
			replicas := kind.fewest + random.IntN(kind.most-kind.fewest+1)
			apps = append(apps, kubesim.App{
				Name: fmt.Sprint(kind.name, i), Nodes: scatter(random, load, replicas), Pinned: kind.pinned,
				MaxUnavailable: kind.maxUnavailableAmong(replicas), MilliCPU: podMilliCPU,
				StartsIn: kind.quickest + time.Duration(random.Int64N(int64(kind.slowest-kind.quickest))),
			})
		}
	}
	return apps
}

func scatter(random *rand.Rand, load []int, replicas int) (nodes []string) {
	taken := map[int]bool{}
	for firstZone := random.IntN(zones); len(nodes) < replicas; {
		if i := random.IntN(workers); zoneOf(i) == (firstZone+len(nodes))%zones && !taken[i] && load[i] < mostPerNode {
			taken[i] = true
			load[i]++
			nodes = append(nodes, workerName(i))
		}
	}
	return nodes
}
