package catalog

import (
	"maps"
	"slices"
	"strings"

	"orchd/cmd/orchd/internal/config"
)

// An Order says what to run. Its parameters are as they would be typed on the command line.
type Order struct {
	Orchestration string            `json:"orchestration"`
	Params        map[string]string `json:"params"`
	Groups        []string          `json:"groups,omitempty"`
	Limit         string            `json:"limit,omitempty"`
}

// NewOrder takes what the config's reader has checked.
func NewOrder(orchestration string, given config.Order) Order {
	order := Order{Orchestration: orchestration, Params: given.Values(), Groups: given.Groups}
	if given.Limit != nil {
		order.Limit = *given.Limit
	}
	return order
}

// Args returns the parameters as name=value, by name.
func (o Order) Args() (args []string) {
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		args = append(args, name+"="+o.Params[name])
	}
	return args
}

// ParseArgs is the reverse of Args.
func ParseArgs(args []string) map[string]string {
	params := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		params[name] = value
	}
	return params
}

func (o Order) String() string {
	words := append([]string{o.Orchestration}, o.Args()...)
	for _, group := range o.Groups {
		words = append(words, "--group", group)
	}
	if o.Limit != "" {
		words = append(words, "--limit", o.Limit)
	}
	return strings.Join(words, " ")
}

// Equal reports whether both ask for the same.
func (o Order) Equal(other Order) bool {
	return o.Orchestration == other.Orchestration && maps.Equal(o.Params, other.Params) && slices.Equal(o.Groups, other.Groups) && o.Limit == other.Limit
}

// Masked returns a copy without secrets.
func (o Order) Masked(mask func(string) string) Order {
	masked := Order{Orchestration: o.Orchestration, Params: map[string]string{}, Limit: mask(o.Limit)}
	for name, value := range o.Params {
		masked.Params[name] = mask(value)
	}
	for _, group := range o.Groups {
		masked.Groups = append(masked.Groups, mask(group))
	}
	return masked
}
