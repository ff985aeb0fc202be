package document

import (
	"bytes"
	"fmt"
	"regexp"
)

// maxValues bounds the keys and values of a document. Each takes some 300 bytes while it is read, however short its text.
const maxValues = 1_000_000

var errTooMany = fmt.Errorf("more keys and values than the limit of %d", maxValues)

var blockHeader = regexp.MustCompile(`[:-] +[|>][-+0-9]*[ \t]*(#.*)?\n`)

// tooManyValues counts separators, since the YAML library cannot be stopped halfway. It returns the line on
// which they pass the limit, or 0. Blocks of text are passed over, but a comma within quotes counts.
func tooManyValues(data []byte) (line int) {
	if len(data) <= maxValues {
		return 0
	}
	values, blockIndent := 0, -1
	for text := range bytes.Lines(data) {
		line++
		content := bytes.TrimLeft(text, " ")
		indent := len(text) - len(content)
		if blockIndent >= 0 && indent > blockIndent || len(bytes.TrimSpace(content)) == 0 || content[0] == '#' {
			continue
		}
		for i, b := range content {
			switch beforeBlank := i+1 == len(content) || content[i+1] <= ' '; {
			case b == ',', b == '[', b == '{', b == '-' && beforeBlank:
				values++
			case b == ':' && beforeBlank:
				values += 2
			}
		}
		if values > maxValues {
			return line
		}
		if blockIndent = -1; bytes.ContainsAny(content, "|>") && blockHeader.Match(content) {
			// In `- key: |` the block is indented from the key.
			key := bytes.TrimLeft(content, "- ")
			if blockIndent = len(text) - len(key); oneOf(key[0], "|>") {
				blockIndent = indent
			}
		}
	}
	return 0
}
