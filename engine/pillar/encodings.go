package pillar

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"orchd/engine/document"
)

// forms lists the ways in which programs commonly print a text, but for those that a decoding undoes.
func forms(text string) []string {
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	htmlSafe, _ := json.Marshal(text) // A string always encodes.
	unquoted, _ := shellQuoting.apply(text)
	all := slices.Concat(base64Forms(text), []string{
		text,
		unquote(strconv.Quote(text)),
		unquote(string(htmlSafe)),
		unquote(string(document.Text(text).JSON())),
		strings.ReplaceAll(text, " ", "+"),
		hex.EncodeToString([]byte(text)),
		unquoted,
		quoteless.Replace(text),
	})
	slices.Sort(all)
	return slices.Compact(all)
}

var (
	quoteless = strings.NewReplacer(`\`, "", `'`, "", `"`, "")
	urlSafe   = strings.NewReplacer("+", "-", "/", "_")
)

// base64Forms holds the characters that text alone decides, at each of the three places where it may begin in a longer input.
func base64Forms(text string) []string {
	// Of a long secret, an error's last lines may hold only a part.
	const long, piece = 128, 32
	all := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	for lead := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString([]byte("\x00\x00"[:lead] + text))
		core := encoded[(8*lead+5)/6 : 8*(lead+len(text))/6]
		all = append(all, core, urlSafe.Replace(core))
		for end := len(core); len(core) > long && end >= piece; end -= piece {
			all = append(all, core[end-piece:end])
		}
	}
	return all
}

// A decoding undoes an encoding that has too many variants to list.
type decoding struct {
	// marks holds the characters at which next is asked.
	marks string
	// next returns what the first n bytes of text stand for.
	next func(text string) (decoded string, n int)
}

var decodings = []decoding{shellQuoting, percentEncoding, lineWrapping}

// apply also returns where in text each byte of the result comes from.
func (d decoding) apply(text string) (string, []span) {
	out, origins := make([]byte, 0, len(text)), make([]span, 0, len(text))
	for i := 0; i < len(text); {
		decoded, n := text[i:i+1], 1
		if strings.IndexByte(d.marks, text[i]) >= 0 {
			decoded, n = d.next(text[i:])
		}
		if decoded != "" {
			out, origins = append(out, decoded[0]), append(origins, span{i, i + n})
		}
		i += n
	}
	return string(out), origins
}

// shellQuoting is what `printf %q`, `export -p` and `set -x` do in any shell.
var shellQuoting = decoding{`\'"`, func(text string) (string, int) {
	if b, ok := number(text, 3, 8); ok && text[0] == '\\' {
		return b, 4
	}
	return "", 1
}}

var percentEncoding = decoding{"%", func(text string) (string, int) {
	if b, ok := number(text, 2, 16); ok {
		return b, 3
	}
	return "%", 1
}}

// lineWrapping is what base64 does. An error joins a script's last lines with "; ".
var lineWrapping = decoding{"\r\n;", func(text string) (string, int) {
	return "", len(text) - len(strings.TrimLeft(text[1:], " \t"))
}}

// number reads the byte that the digits after the first character of text stand for.
func number(text string, digits, base int) (string, bool) {
	if len(text) <= digits {
		return "", false
	}
	value, err := strconv.ParseUint(text[1:1+digits], base, 8)
	return string([]byte{byte(value)}), err == nil
}
