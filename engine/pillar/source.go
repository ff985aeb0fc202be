package pillar

import (
	"regexp"
	"slices"
	"strings"

	"orchd/engine/document"
)

var (
	// sourceKey finds keys even where the colon is mistyped as "=" or lacks its space.
	sourceKey = regexp.MustCompile(`([^\s"'{}\[\],:=][^"'{}\[\],:=]*?)["']?\s*[:=]`)
	urlTail   = regexp.MustCompile(`://\S*@|\?[^\s=]+=\S*`)
)

// MaskSource returns the text of a config or pillar file with its secrets hidden and its lines in
// place, for the snippets of diagnostics. The patterns apply besides DefaultSecrets.
//
// In a file that does not parse, nobody can tell where a value ends or which patterns were meant,
// so every value is hidden.
func MaskSource(source []byte, patterns []string) []byte {
	lines := strings.Split(string(source), "\n")
	root, faults := document.Parse("", source)
	if faults != nil {
		for i, line := range lines {
			lines[i] = skeleton(line)
		}
		return []byte(strings.Join(lines, "\n"))
	}
	patterns = slices.Concat(DefaultSecrets, patterns, []string{"*webhook*"}) // A webhook's URL is its credential.
	if own := root.Get("pillar").Get("secrets"); own != nil {
		var more []string
		_ = document.Decode(own, &more) // The config reports these faults; what did decode still counts.
		patterns = append(patterns, more...)
	}
	keys := compileSecretKeys(patterns)
	keys.rewrite(root, false, func(scalar *document.Node, secret bool) *document.Node {
		if secret && scalar.Pos.Line <= len(lines) {
			lines[scalar.Pos.Line-1] = hideFrom(lines[scalar.Pos.Line-1], scalar.Pos.Column-1)
		}
		return scalar
	})
	masker := keys.masker(root)
	for i, line := range lines {
		line = urlTail.ReplaceAllLiteralString(masker.Mask(line), Hidden)
		lines[i] = hideRunTogether(line, keys)
	}
	return []byte(strings.Join(lines, "\n"))
}

func hideFrom(line string, column int) string {
	if characters := []rune(line); column < len(characters) {
		return string(characters[:column]) + Hidden
	}
	return line
}

// hideRunTogether hides what follows a secret key that YAML did not see, as in password:abc.
func hideRunTogether(line string, keys secretKeys) string {
	for _, at := range sourceKey.FindAllStringSubmatchIndex(line, -1) {
		if rest := line[at[1]:]; rest != "" && rest[0] != ' ' && keys.match(line[at[2]:at[3]]) {
			return line[:at[1]] + Hidden
		}
	}
	return line
}

var leadingKey = regexp.MustCompile(`^[\s-]*("?[\w./-]+"?:(\s|$))?`)

// skeleton keeps a line's indentation, first key and length, so that a caret still points right.
func skeleton(line string) string {
	lead := leadingKey.FindString(line)
	return lead + strings.Repeat("*", len([]rune(line[len(lead):])))
}
