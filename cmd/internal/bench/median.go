package main

import (
	"cmp"
	"slices"
	"time"
)

// inTurns returns so many results of each peer. They take turns, since the machine's speed drifts.
func inTurns[T any](tries int, peers ...func() (T, error)) ([][]T, error) {
	results := make([][]T, len(peers))
	for range tries {
		for i, peer := range peers {
			result, err := peer()
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], result)
		}
	}
	return results, nil
}

// middle sorts the results, and returns their median.
func middle[T any](results []T, by func(T) time.Duration) T {
	slices.SortFunc(results, func(a, b T) int { return cmp.Compare(by(a), by(b)) })
	return results[len(results)/2]
}

// medians returns each peer's median.
func medians[T any](tries int, by func(T) time.Duration, peers ...func() (T, error)) ([]T, error) {
	results, err := inTurns(tries, peers...)
	found := make([]T, len(results))
	for i := range results {
		found[i] = middle(results[i], by)
	}
	return found, err
}
