package main

import (
	"fmt"
	"math"
	"slices"

	"orchd/cmd/internal/sandbox/kubesim"
)

// A balance is how many pods a drain would evict from each worker.
type balance []int

func balanceBefore(apps []kubesim.App) balance {
	pods := map[string]int{}
	for _, app := range apps {
		for _, node := range app.Nodes {
			pods[node]++
		}
	}
	b := make(balance, workers)
	for i := range b {
		b[i] = pods[workerName(i)]
	}
	return b
}

// balanceAfter takes off what each worker had beside the apps' pods, which is its DaemonSets'.
func balanceAfter(before balance, first, last kubesim.Report) balance {
	b := make(balance, workers)
	daemons := math.MaxInt
	for i := range b {
		daemons = min(daemons, first.Pods[workerName(i)]-before[i])
	}
	for i := range b {
		b[i] = last.Pods[workerName(i)] - daemons
	}
	return b
}

// String gives the empty workers, the pods of the fullest, and the standard deviation.
func (b balance) String() string {
	var empty int
	var sum, squares float64
	for _, pods := range b {
		if pods == 0 {
			empty++
		}
		sum, squares = sum+float64(pods), squares+float64(pods*pods)
	}
	mean := sum / workers
	return fmt.Sprintf("%d empty, fullest %d, %.1f ± %.1f", empty, slices.Max(b), mean, math.Sqrt(squares/workers-mean*mean))
}
