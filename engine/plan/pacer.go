package plan

import "orchd/engine/state"

// Pacer returns the state's policy that decides how many hosts go together, or nil.
func (s *State) Pacer() state.Pacer {
	for _, policy := range s.Admit {
		if pacer, paces := policy.Policy.(state.Pacer); paces {
			return pacer
		}
	}
	return nil
}
