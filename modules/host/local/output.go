package local

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"orchd/modules/internal/tail"
)

// keep is how many bytes of a script's output are kept from its head, and again from its tail.
const keep = 32 << 10

// readUntil returns the capped text before mark and a newline.
func readUntil(source io.Reader, mark string) string {
	var (
		output capped
		line   []byte
		end    = []byte(mark + "\n")
	)
	for reader := bufio.NewReader(source); ; {
		piece, err := reader.ReadSlice('\n')
		line = append(line, piece...)
		if errors.Is(err, bufio.ErrBufferFull) {
			// The line is too long to be kept, so only its end matters.
			if len(line) > 2*keep {
				line = append(line[:0], line[len(line)-keep-len(end)-1:]...)
			}
			continue
		}
		text, last := bytes.CutSuffix(line, end)
		output.add(string(text))
		if last || err != nil {
			return output.String()
		}
		line = line[:0]
	}
}

// capped keeps the first and the last lines. It splits only one that is too long to keep, since half a secret cannot be masked.
type capped struct {
	head     strings.Builder
	tail     []string
	tailSize int
	dropped  int
}

func (c *capped) add(line string) {
	if len(c.tail) == 0 && c.dropped == 0 && c.head.Len()+len(line) <= keep {
		c.head.WriteString(line)
		return
	}
	if len(line) > keep {
		line = tail.Of(line, keep/2) // The other half is for the lines that follow.
		c.dropped++
	}
	c.tail = append(c.tail, line)
	c.tailSize += len(line)
	for c.tailSize > keep {
		c.tailSize -= len(c.tail[0])
		c.tail = c.tail[1:]
		c.dropped++
	}
}

func (c *capped) String() string {
	gap := ""
	if c.dropped > 0 {
		gap = fmt.Sprintf("[lines left out: %d]\n", c.dropped)
	}
	return c.head.String() + gap + strings.Join(c.tail, "")
}
