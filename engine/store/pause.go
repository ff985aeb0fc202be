package store

import (
	"os"
	"path/filepath"
)

// pauseFile asks the run's process to pause, and says why. That process removes it once it has.
const pauseFile = "pause"

// AskPause leaves a request for the run's process.
func (r Run) AskPause(reason string) error {
	return writeDurably(filepath.Join(r.dir, pauseFile), []byte(reason))
}

// PauseAsked returns the reason of a request that is still unanswered, or "".
func (r Run) PauseAsked() string {
	reason, _ := os.ReadFile(filepath.Join(r.dir, pauseFile)) // Usually there is none.
	return string(reason)
}

// AnswerPause removes the request, if there is one.
func (r Run) AnswerPause() { os.Remove(filepath.Join(r.dir, pauseFile)) }
