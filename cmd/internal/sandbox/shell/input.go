package shell

import (
	"io"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// The parser refuses invalid UTF-8 and drops a carriage return before a newline. Such a byte
// passes through it disguised as this private-use character plus its value.
const disguiseBase = 0x10FF00

// A lineReader feeds the parser. It keeps it from reading ahead, and ends the last line.
type lineReader struct {
	from      io.Reader
	pending   string
	ended     bool
	disguised bool
}

func (l *lineReader) Read(buf []byte) (int, error) {
	if l.pending == "" {
		if l.ended {
			return 0, io.EOF
		}
		line, err := readLine(l.from)
		if err != nil {
			line, l.ended = line+"\n", true
		}
		l.pending = disguise(line)
		l.disguised = l.disguised || l.pending != line
	}
	n := copy(buf, l.pending)
	l.pending = l.pending[n:]
	return n, nil
}

func disguise(text string) string {
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || r == '\r' || r >= disguiseBase {
			r, size = disguiseBase+rune(text[0]), 1
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	return string(out)
}

func reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r >= disguiseBase {
			out.WriteByte(byte(r - disguiseBase))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// restore puts the disguised bytes back into what was parsed.
func (l *lineReader) restore(stmts []*syntax.Stmt) {
	if !l.disguised {
		return
	}
	syntax.Walk(&syntax.File{Stmts: stmts}, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			node.Value = reveal(node.Value)
		case *syntax.SglQuoted:
			node.Value = reveal(node.Value)
		}
		return true
	})
}
