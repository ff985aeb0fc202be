package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxHosts = 100_000
	letters  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	errTooMany = fmt.Errorf("more hosts than the limit of %d", maxHosts)
	errRange   = errors.New("a range is written as in node[01:12], node[1:9:2] or rack-[a:f], from low to high")

	// A colon outside brackets begins the port, unless there are more, as in a bare IPv6 address.
	withPort = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):(\d+)$`)
	ipv6     = regexp.MustCompile(`^\[([0-9A-Fa-f]*(?::[0-9A-Fa-f.]*){2,})\]$`)
	aRange   = regexp.MustCompile(`^([^\[]*)\[(\w*):(\w+)(?::([1-9]\d{0,5}))?\](.*)$`)
)

// expand returns the names that a host pattern stands for, and its port if it has one.
func expand(pattern string) (names []string, port string, err error) {
	if m := withPort.FindStringSubmatch(pattern); m != nil {
		pattern, port = m[1], m[2]
		if m := ipv6.FindStringSubmatch(pattern); m != nil {
			pattern = m[1]
		}
	}
	if strings.HasSuffix(pattern, ":") && !strings.HasSuffix(pattern, "::") || pattern == "---" {
		return nil, "", errors.New("this looks like YAML, so the file's name must end in .yaml")
	}
	for names = []string{""}; strings.Contains(pattern, "["); {
		m := aRange.FindStringSubmatch(pattern)
		if m == nil {
			return nil, "", errRange
		}
		items, err := itemsOf(m[2], m[3], m[4])
		if err != nil {
			return nil, "", err
		}
		if len(names)*len(items) > maxHosts {
			return nil, "", errTooMany
		}
		var longer []string
		for _, name := range names {
			for _, item := range items {
				longer = append(longer, name+m[1]+item)
			}
		}
		names, pattern = longer, m[5]
	}
	for i := range names {
		names[i] += pattern
	}
	return names, port, nil
}

// itemsOf counts in letters or in numbers. A leading zero sets the width.
func itemsOf(first, last, stride string) (items []string, err error) {
	if first == "" {
		first = "0"
	}
	from, to := strings.Index(letters, first), strings.Index(letters, last)
	item := func(i int) string { return letters[i : i+1] }
	if from < 0 || to < 0 || len(first+last) > 2 {
		width := 0
		if len(first) > 1 && first[0] == '0' {
			width = len(first)
		}
		low, lowErr := strconv.ParseUint(first, 10, 31)
		high, highErr := strconv.ParseUint(last, 10, 31)
		if lowErr != nil || highErr != nil || width > 0 && len(last) != width {
			return nil, errRange
		}
		from, to, item = int(low), int(high), func(i int) string { return fmt.Sprintf("%0*d", width, i) }
	}
	step, _ := strconv.Atoi(stride) // digits, or none
	if step = max(step, 1); from > to {
		return nil, errRange
	}
	if (to-from)/step >= maxHosts {
		return nil, errTooMany
	}
	for i := from; i <= to; i += step {
		items = append(items, item(i))
	}
	return items, nil
}
