package compile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"time"

	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/plan"
)

// A count is a whole number that is not negative.
type count int

func (c *count) UnmarshalText(text []byte) error {
	number, err := strconv.Atoi(string(text))
	if err != nil || number < 0 {
		return fmt.Errorf("%q is not a whole number of 0 or more", text)
	}
	*c = count(number)
	return nil
}

// A canary is a count, or true for one.
type canary count

func (c *canary) UnmarshalText(text []byte) error {
	if (*count)(c).UnmarshalText(text) == nil {
		return nil
	}
	wanted, err := document.ParseBool(string(text))
	if err != nil {
		return fmt.Errorf("%q is not true, false or a count", text)
	}
	if wanted {
		*c = 1
	}
	return nil
}

type attempts int

func (a *attempts) UnmarshalText(text []byte) error {
	number, err := strconv.Atoi(string(text))
	if err != nil || number < 1 {
		return errors.New("must be a whole number of 1 or more, since the first try counts")
	}
	*a = attempts(number)
	return nil
}

// A downLimit is a batch, or 0.
type downLimit struct {
	text string
	size *inventory.Batch
}

func (l *downLimit) UnmarshalText(text []byte) error {
	if l.text = string(text); l.text == "0" {
		return nil
	}
	size, err := inventory.ParseBatch(l.text)
	if err != nil || size.Auto() {
		return fmt.Errorf("max_down: %q is not a count or a percent", text)
	}
	l.size = &size
	return nil
}

func (l *downLimit) of(hosts int) int {
	if l.size == nil {
		return 0
	}
	return l.size.Of(hosts)
}

// A ceiling is a batch that is not automatic.
type ceiling struct{ size inventory.Batch }

func (c *ceiling) UnmarshalText(text []byte) error {
	err := c.size.UnmarshalText(text)
	if c.size.Auto() {
		return errors.New("max_batch is a ceiling, so it must be a count or a percent")
	}
	return err
}

// A pattern is a regular expression for a whole value.
type pattern struct{ whole *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	if _, err = regexp.Compile(string(text)); err == nil {
		p.whole, err = regexp.Compile("^(?:" + string(text) + ")$")
	}
	return err
}

// A script is a guard.
type script struct {
	Text string            `yaml:"script" arg:"required,short,script"`
	Env  map[string]string `yaml:"env"`
}

// within gives the guard its step's environment, under its own.
func (s *script) within(shared map[string]string) *plan.Script {
	if s == nil {
		return nil
	}
	if len(s.Env) == 0 {
		return &plan.Script{Text: s.Text, Env: shared}
	}
	env := map[string]string{}
	maps.Copy(env, shared)
	maps.Copy(env, s.Env)
	return &plan.Script{Text: s.Text, Env: env}
}

const (
	defaultAttempts      = 3
	defaultRetryInterval = 5 * time.Second
)

type retry struct {
	Attempts attempts       `yaml:"attempts" arg:"short"`
	Interval *time.Duration `yaml:"interval"`
	Splay    time.Duration  `yaml:"splay"`
	Until    *script        `yaml:"until"`
}

// pace returns the retry without its until. A nil retry is one attempt.
func (r *retry) pace() plan.Retry {
	if r == nil {
		return plan.Retry{Attempts: 1}
	}
	paced := plan.Retry{Attempts: cmp.Or(int(r.Attempts), defaultAttempts), Interval: defaultRetryInterval, Splay: r.Splay}
	if r.Interval != nil {
		paced.Interval = *r.Interval
	}
	return paced
}
