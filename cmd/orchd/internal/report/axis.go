package report

import "time"

const (
	ticks = 8
	// longPause is how long nothing must happen for the axis to skip it, as between a failure and its resume.
	longPause = 10 * time.Minute
)

// An axis is the time in which a run was at work.
type axis struct {
	Stretches []stretch
	length    time.Duration
}

// A stretch is time without a long pause.
type stretch struct {
	From, to time.Time
	// offset is the length of the stretches before it.
	offset time.Duration
}

// A tick is a moment, at a percentage of the axis.
type tick struct {
	Time time.Time
	Left float64
}

// newAxis takes the steps in the order of their starts.
func newAxis(steps []*step) (a axis) {
	for _, s := range steps {
		if n := len(a.Stretches); n == 0 || s.Started.Sub(a.Stretches[n-1].to) > longPause {
			a.Stretches = append(a.Stretches, stretch{From: s.Started, to: s.Started, offset: a.length})
		}
		last := &a.Stretches[len(a.Stretches)-1]
		last.to = later(last.to, s.Started.Add(s.Took))
		a.length = last.offset + last.to.Sub(last.From)
	}
	return a
}

func (a axis) position(t time.Time) float64 {
	var offset time.Duration
	for _, s := range a.Stretches {
		if !t.Before(s.From) {
			offset = s.offset + t.Sub(s.From)
		}
	}
	return 100 * float64(offset) / float64(max(1, a.length))
}

// Ticks are evenly spaced.
func (a axis) Ticks() (all []tick) {
	for i := range min(ticks, ticks*len(a.Stretches)) {
		offset, next := a.length*time.Duration(i)/ticks, tick{Left: 100 * float64(i) / ticks}
		for _, s := range a.Stretches {
			if s.offset <= offset {
				next.Time = s.From.Add(offset - s.offset)
			}
		}
		all = append(all, next)
	}
	return all
}

// Cuts are where a pause was skipped.
func (a axis) Cuts() (all []tick) {
	for _, s := range a.Stretches[min(1, len(a.Stretches)):] {
		all = append(all, tick{s.From, a.position(s.From)})
	}
	return all
}
