package view

import "orchd/engine/diag"

// A Validation is the result of `orchd validate -o json`.
type Validation struct {
	Valid  bool    `json:"valid"`
	Errors []Fault `json:"errors"`
}

// A Fault is one diagnostic.
type Fault struct {
	diag.Pos
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// NewValidation lists the faults.
func NewValidation(faults diag.List) Validation {
	validation := Validation{Valid: len(faults) == 0, Errors: []Fault{}}
	for _, fault := range faults {
		validation.Errors = append(validation.Errors, Fault{Pos: fault.Pos, Message: fault.Summary, Hint: fault.Hint})
	}
	return validation
}
