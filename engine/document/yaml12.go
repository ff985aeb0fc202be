package document

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"orchd/engine/diag"
)

// A disguise hides from the library, which scans as YAML 1.1 does, three characters that are plain
// text in YAML 1.2: a "?" or a leading ":" within brackets, and the backslash of "\/". Each is
// swapped for a character that the file lacks, so positions stay right, and is swapped back in
// every scalar. That is harmless wherever the library would have read it rightly.
type disguise struct {
	question, colon, backslash string
	inQuotes, elsewhere        *strings.Replacer
}

func newDisguise(data []byte) *disguise {
	// An escape such as \U000F0000 could yield a character too.
	used := map[string]bool{}
	for _, found := range privateUse.FindAll(data, -1) {
		used[strings.ToUpper(string(found))] = true
	}
	var free []string
	for r := rune(0xF0000); len(free) < 3; r++ {
		if !used[string(r)] && !used[fmt.Sprintf(`\U%08X`, r)] {
			free = append(free, string(r))
		}
	}
	return &disguise{
		question: free[0], colon: free[1], backslash: free[2],
		inQuotes:  strings.NewReplacer(free[0], "?", free[1], ":", free[2], ""),
		elsewhere: strings.NewReplacer(free[0], "?", free[1], ":", free[2], `\`),
	}
}

var privateUse = regexp.MustCompile(`\\U00[01][0-9A-Fa-f]{5}|[\x{F0000}-\x{10FFFF}]`)

func (d *disguise) apply(data []byte) []byte {
	out := make([]byte, 0, len(data))
	// before is the last character that is no blank; onLine is the same, or a line break.
	before, onLine, escaped := byte('\n'), byte('\n'), false
	for i, b := range data {
		next := byte('\n')
		if i+1 < len(data) {
			next = data[i+1]
		}
		beginsText := !oneOf(next, " \t\n,[]{}")
		switch {
		case b == '?' && (beginsText || !oneOf(onLine, "\n[{,-?:")):
			out = append(out, d.question...)
		case b == ':' && beginsText && oneOf(before, "[{,:"):
			out = append(out, d.colon...)
		case b == '\\' && next == '/' && !escaped:
			out = append(out, d.backslash...)
		default:
			out = append(out, b)
		}
		escaped = b == '\\' && !escaped
		if !oneOf(b, " \t") {
			onLine = b
		}
		if !oneOf(b, " \t\n") {
			before = b
		}
	}
	return out
}

func oneOf(b byte, set string) bool { return strings.IndexByte(set, b) >= 0 }

func (d *disguise) remove(y *yaml.Node) {
	switch {
	case strings.IndexByte(y.Value, d.question[0]) < 0 && strings.IndexByte(y.Value, d.backslash[0]) < 0:
	case y.Style&yaml.DoubleQuotedStyle != 0:
		y.Value = d.inQuotes.Replace(y.Value)
	default:
		y.Value = d.elsewhere.Replace(y.Value)
	}
}

// maxTabRepairs bounds how often a file is read again.
const maxTabRepairs = 20

var (
	// An empty line or a comment that begins with a tab is never part of a block of text.
	tabbedBlankLine = regexp.MustCompile(`(?m)^\t[ \t]*(#.*)?$`)
	blankLine       = regexp.MustCompile(`^[ \t]*(#.*)?$`)
)

// repairTab rewrites the tab at which the library has stumbled, if YAML allows one there: on an
// empty line, before a comment, or after a dash. It returns nil otherwise.
func repairTab(data []byte, at diag.Pos) []byte {
	lines := bytes.Split(data, []byte("\n"))
	if at.Line < 1 || at.Line > len(lines) {
		return nil
	}
	line := lines[at.Line-1]
	tab := bytes.IndexByte(line, '\t')
	switch {
	case tab < 0 || utf8.RuneCount(line[:tab]) != at.Column-1:
		return nil
	case blankLine.Match(line):
		lines[at.Line-1] = bytes.TrimLeft(line, " \t")
	case bytes.HasSuffix(bytes.TrimRight(line[:tab], " "), []byte("-")):
		lines[at.Line-1] = bytes.Replace(line, []byte("\t"), []byte(" "), 1)
	default:
		return nil
	}
	return tabbedBlankLine.ReplaceAll(bytes.Join(lines, []byte("\n")), []byte("$1"))
}
