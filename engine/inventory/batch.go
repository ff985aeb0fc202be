package inventory

import (
	"fmt"
	"strconv"
	"strings"
)

// A Batch is a number of hosts, as a count or as a percentage.
type Batch struct {
	size    int
	percent bool
}

// ParseBatch reads "3" or "25%".
func ParseBatch(text string) (Batch, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(number), ".0"))
	switch {
	case err != nil:
		return Batch{}, fmt.Errorf("%q is not a batch; write a whole count or percentage, as in 3 or 25%%", text)
	case size < 1:
		return Batch{}, fmt.Errorf("a batch of %s would start no host; it must be at least 1", text)
	case percent && size > 100:
		return Batch{}, fmt.Errorf("a batch of %s is more than 100%%", text)
	}
	return Batch{size, percent}, nil
}

// UnmarshalText is ParseBatch for decoders.
func (b *Batch) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBatch(string(text))
	return err
}

// Of returns the size of a batch among n hosts: rounded down, and at least 1.
func (b Batch) Of(n int) int {
	if b.percent {
		return max(1, n*b.size/100)
	}
	return max(1, b.size)
}

// String returns the batch as ParseBatch reads it.
func (b Batch) String() string {
	if b.percent {
		return strconv.Itoa(b.size) + "%"
	}
	return strconv.Itoa(b.size)
}
