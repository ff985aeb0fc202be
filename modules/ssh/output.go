package ssh

import (
	"context"
	"strconv"
	"strings"

	"orchd/modules/internal/tail"
)

const omission = "[... output omitted ...]\n"

// collect completes the output of a job, given the start of each stream.
func (e *execution) collect(ctx context.Context, s *shell, stdout, stderr string, trimmed bool) (Result, error) {
	result := Result{Stdout: stdout, Stderr: stderr}
	for stream, text := range map[string]*string{"out": &result.Stdout, "err": &result.Stderr} {
		if !trimmed && len(*text) <= e.OutputLimit {
			continue
		}
		fields, err := s.call(ctx, request{"orchd_ends", []string{e.job, stream, strconv.Itoa(e.OutputLimit)}, 4, e.OutputLimit})
		if err != nil {
			return Result{}, err
		}
		ends := streamEnds{tail: fields[0], head: fields[1], trimmedHead: fields[2], trimmedTail: fields[3]}
		if ends.trimmedHead != "" || len(ends.head) > e.OutputLimit {
			*text, result.Truncated = ends.abridge(e.OutputLimit), true
		}
	}
	return result, nil
}

// streamEnds are the two ends of a stream's file, and of what the host has trimmed from it.
type streamEnds struct{ head, tail, trimmedHead, trimmedTail string }

// abridge keeps whole lines where it can, since half of a secret would escape masking.
func (s streamEnds) abridge(limit int) string {
	half := max(0, limit/2-len(omission))
	head := s.head
	if s.trimmedHead != "" {
		head = s.trimmedHead
	}
	text := wholeLines(head[:min(half, len(head))]) + omission
	// Bytes may be missing between what was trimmed and what came after.
	if room := half - len(s.tail); room > 0 && s.trimmedTail != "" {
		text += wholeLines(tail.Of(s.trimmedTail, room))
		if s.tail != "" {
			text += omission
		}
	}
	return text + tail.Of(s.tail, half)
}

func wholeLines(text string) string { return text[:strings.LastIndexByte(text, '\n')+1] }
