package host

import (
	"context"
	_ "embed" // For the shell text.
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed sh/sources.sh
var sourcesScript string

var (
	// minorRepository matches core:/stable:/v1.33 in a URL. Mirrors escape the colons, or drop them.
	minorRepository = regexp.MustCompile(`\bcore(:|%3[Aa])?/stable(:|%3[Aa])?/v1\.\d{1,3}\b`)
	disabledEntry   = regexp.MustCompile(`(?mi)^enabled\s*[:=]\s*(no|0|false|off)\s*$`)
)

// SwitchSources points the repositories that hold one Kubernetes minor version at the release's.
// It returns the paths of the files that it changed.
func (k KubeRelease) SwitchSources(ctx context.Context, r Runner) (paths []string, err error) {
	switched, err := k.switchedSources(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, file := range switched {
		if err := file.Write(ctx, r); err != nil {
			return paths, err
		}
		paths = append(paths, file.Path)
	}
	return paths, nil
}

func (k KubeRelease) switchedSources(ctx context.Context, r Runner) ([]File, error) {
	found, err := ask(ctx, r, systemScript+sourcesScript, nil)
	if err != nil {
		return nil, fmt.Errorf("read the package sources: %w", err)
	}
	var files []File
	for _, line := range found["source"] {
		encoded, name, _ := strings.Cut(line, " ")
		content, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		files = append(files, File{Path: name, Content: string(content)})
	}
	minor, err := strconv.Atoi(strings.TrimPrefix(k.minor(), "1."))
	return switchMinor(files, minor), err
}

// switchMinor returns the files that must change. Only the newest minor is replaced, and none where
// the wanted one is there already: apt refuses a repository that is listed twice with different keys.
func switchMinor(files []File, wanted int) (switched []File) {
	var minors []int
	for _, file := range files {
		mapMinors(file, func(minor int) int { minors = append(minors, minor); return minor })
	}
	if len(minors) == 0 || slices.Contains(minors, wanted) {
		return nil
	}
	newest := slices.Max(minors)
	for _, file := range files {
		content := mapMinors(file, func(minor int) int {
			if minor == newest {
				return wanted
			}
			return minor
		})
		if content != file.Content {
			switched = append(switched, File{Path: file.Path, Content: content})
		}
	}
	return switched
}

// mapMinors replaces the minor version in each repository URL, comments and disabled entries aside.
func mapMinors(file File, replace func(minor int) int) string {
	var text strings.Builder
	for _, entry := range sourceEntries(file) {
		enabled := !disabledEntry.MatchString(entry)
		for line := range strings.Lines(entry) {
			if enabled && strings.IndexAny(strings.TrimSpace(line), "#;") != 0 {
				line = minorRepository.ReplaceAllStringFunc(line, func(url string) string {
					prefix, digits, _ := strings.Cut(url, ".")
					minor, _ := strconv.Atoi(digits) // the pattern allows nothing else
					return prefix + "." + strconv.Itoa(replace(minor))
				})
			}
			text.WriteString(line)
		}
	}
	return text.String()
}

// sourceEntries cuts a file into the parts that can each be disabled: sections, or else paragraphs.
func sourceEntries(file File) []string {
	entries := []string{""}
	sections := path.Ext(file.Path) == ".repo"
	for line := range strings.Lines(file.Content) {
		if sections && strings.HasPrefix(line, "[") || !sections && strings.TrimSpace(line) == "" {
			entries = append(entries, "")
		}
		entries[len(entries)-1] += line
	}
	return entries
}
