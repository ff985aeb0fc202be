package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/plan"
	"orchd/engine/state"
)

var errBadTimeout = errors.New("the run was not resumed")

// isDuration wants a unit, so that a count meant for another parameter does not pass for seconds.
func isDuration(text string) bool {
	_, err := document.ParseDuration(text)
	return err == nil && strings.Trim(text, "0123456789.") != ""
}

// withTimeouts compiles the job again with the durations of its resumes, of which later ones win.
// The journal goes by the place of each step, so the steps themselves must stay as they are.
func (j *job) withTimeouts(original *plan.Plan, hosts []*state.Host, timeouts []string) (*plan.Plan, error) {
	var durations []string
	for _, param := range j.orchestration.Params() {
		if param.Type == "duration" {
			durations = append(durations, param.Name)
		}
	}
	params := maps.Clone(j.params)
	for _, arg := range timeouts {
		name, value, _ := strings.Cut(arg, "=")
		if !slices.Contains(durations, name) {
			var faults diag.List
			faults.AddHint(diag.Pos{}, diag.Suggest(name, durations), "%s; %q is none of these: %s", parametersFixed, name, strings.Join(durations, ", "))
			return nil, faults.Err()
		}
		params[name] = value
	}
	var args []string
	for name, value := range params {
		args = append(args, name+"="+value)
	}
	var err error
	if j.params, err = j.orchestration.Bind(args); err != nil {
		return nil, err
	}
	p, err := j.compile(hosts, false)
	if err == nil && !slices.Equal(shapeOf(p), shapeOf(original)) {
		err = fmt.Errorf("%s would change the run's steps; for that, `orchd abort` and run again", strings.Join(timeouts, " "))
	}
	return p, err
}

// parametersFixed says what a resume can change.
const parametersFixed = "a run's parameters are fixed when it starts, but for its durations; to change another, `orchd abort` and run again"

func shapeOf(p *plan.Plan) (shape []string) {
	for s, task := range p.Tasks {
		if shape = append(shape, s.Name); task.Host != nil {
			shape = append(shape, task.Host.Name)
		}
		for _, step := range slices.Concat(task.Steps, task.Cleanup, task.Recover) {
			if shape = append(shape, ""); step.Kind != nil {
				shape = append(shape, step.Kind.Name)
			}
		}
	}
	return shape
}
