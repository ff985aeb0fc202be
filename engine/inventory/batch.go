package inventory

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	auto = "auto"
	// Where no ceiling is given, an automatic batch takes up to this share of the hosts, or else two.
	autoPercent, autoLeast = 20, 2
)

// A Batch is a number of hosts, as a count or as a percentage, or else automatic.
type Batch struct {
	size    int
	percent bool
	auto    bool
}

// ParseBatch reads "3", "25%" or "auto".
func ParseBatch(text string) (Batch, error) {
	if strings.TrimSpace(text) == auto {
		return Batch{auto: true}, nil
	}
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(number), ".0"))
	switch {
	case err != nil:
		return Batch{}, fmt.Errorf("%q is not a batch; write a whole count or percentage, as in 3 or 25%%, or auto", text)
	case size < 1:
		return Batch{}, fmt.Errorf("a batch of %s would start no host; it must be at least 1", text)
	case percent && size > 100:
		return Batch{}, fmt.Errorf("a batch of %s is more than 100%%", text)
	}
	return Batch{size: size, percent: percent}, nil
}

// UnmarshalText is ParseBatch for decoders.
func (b *Batch) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBatch(string(text))
	return err
}

// Of returns the size of a batch among n hosts: rounded down, and at least 1.
// That of an automatic one is its usual ceiling.
func (b Batch) Of(n int) int {
	if b.auto {
		return max(autoLeast, n*autoPercent/100)
	}
	if b.percent {
		return max(1, n*b.size/100)
	}
	return max(1, b.size)
}

// Auto reports whether a policy is to decide the size.
func (b Batch) Auto() bool { return b.auto }

// String returns the batch as ParseBatch reads it.
func (b Batch) String() string {
	if b.auto {
		return auto
	}
	if b.percent {
		return strconv.Itoa(b.size) + "%"
	}
	return strconv.Itoa(b.size)
}
