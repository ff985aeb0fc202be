// Package sshconfig resolves a host as OpenSSH's client does from ssh_config.
//
// It has a parser of its own because kevinburke/ssh_config (1.6) rejects a file with any Match but
// `all` and `host`, and Fedora's stock config has `Match final`. orchd must also name the file and
// line of a directive that it does not support, and look a host up by its name and its address at once.
package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orchd/modules/ssh/internal/pattern"
)

const maxIncludeDepth = 16

// A Config is a parsed ssh_config with all that it includes. It is safe for concurrent use.
type Config struct {
	// file is what Load was given.
	file  string
	local Local
	// resolves reports whether a name has an address.
	resolves func(ctx context.Context, name string) bool
	blocks   []block
	// byName lists the blocks that only name hosts, so that a lookup need not visit them all.
	byName  map[string][]int
	general []int
}

// A block is a run of directives under one condition, which is nil at the top of a file.
type block struct {
	when       *condition
	directives []directive
}

// A condition is a Host or Match line, and the one under which its file was included.
type condition struct {
	directive
	parent *condition
}

type directive struct {
	// keyword is in lower case; name is as it was written.
	keyword, name string
	args          []string
	text          string
	position      string
}

// Load reads file, as `ssh -F` does, or the user's and the system's config if file is empty.
func Load(file string, local Local) (*Config, error) {
	c := &Config{file: file, local: local, resolves: resolves, byName: map[string][]int{}}
	userDir := filepath.Join(local.Home, ".ssh")
	switch file {
	case "none":
		return c, nil
	case "":
		for _, file := range []string{filepath.Join(userDir, "config"), "/etc/ssh/ssh_config"} {
			if err := c.read(file, filepath.Dir(file), nil, 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		return c, nil
	}
	return c, c.read(file, userDir, nil, 0)
}

func (c *Config) read(file, includeDir string, parent *condition, depth int) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("read the SSH config: %w", err)
	}
	when := parent
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		d, err := parseLine(line, fmt.Sprintf("%s:%d", file, i+1))
		if err != nil {
			return err
		}
		switch d.keyword {
		case "host", "match":
			when = &condition{d, parent}
		case "include":
			if err := c.include(d, includeDir, when, depth+1); err != nil {
				return err
			}
		default:
			c.add(when, d)
		}
	}
	return nil
}

func (c *Config) include(d directive, dir string, when *condition, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: Include is nested more than %d deep; does a file include itself?", d.position, maxIncludeDepth)
	}
	for _, written := range d.args {
		glob, err := c.local.expand(written)
		if errors.Is(err, errNeedsHost) {
			c.add(when, d) // A lookup that comes to it asks OpenSSH.
		}
		if err != nil {
			continue // as ssh does where a variable is not set
		}
		if glob = c.local.expandHome(glob); !filepath.IsAbs(glob) {
			glob = filepath.Join(dir, glob)
		}
		files, err := filepath.Glob(glob)
		if err != nil {
			return fmt.Errorf("%s: Include %s: %w", d.position, glob, err)
		}
		for _, file := range files {
			hidden := strings.HasPrefix(filepath.Base(file), ".") && !strings.HasPrefix(filepath.Base(glob), ".")
			if info, err := os.Stat(file); hidden || err != nil || info.IsDir() {
				continue
			}
			if err := c.read(file, dir, when, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) add(when *condition, d directive) {
	index := len(c.blocks)
	if index > 0 && c.blocks[index-1].when == when {
		c.blocks[index-1].directives = append(c.blocks[index-1].directives, d)
		return
	}
	c.blocks = append(c.blocks, block{when, []directive{d}})
	if when == nil || when.keyword != "host" || !pattern.Literal(when.args) {
		c.general = append(c.general, index)
		return
	}
	for _, name := range when.args {
		c.byName[name] = append(c.byName[name], index)
	}
}

func parseLine(line, position string) (directive, error) {
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		end = len(line)
	}
	d := directive{keyword: strings.ToLower(line[:end]), name: line[:end], position: position}
	d.text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
	var closed bool
	if d.args, closed = splitWords(d.text); !closed {
		return d, fmt.Errorf("%s: a quote is not closed", position)
	}
	if len(d.args) == 0 {
		return d, fmt.Errorf("%s: %s needs a value", position, d.name)
	}
	return d, nil
}

func splitWords(text string) (words []string, closed bool) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '#' && !inWord:
			return words, true
		case b == '\\' && i+1 < len(text) && (strings.IndexByte(`'"\`, text[i+1]) >= 0 || quote == 0 && text[i+1] == ' '):
			i++
			word, inWord = append(word, text[i]), true
		case quote == 0 && (b == ' ' || b == '\t'):
			if inWord {
				words, word, inWord = append(words, string(word)), nil, false
			}
		case quote == 0 && (b == '"' || b == '\''):
			quote, inWord = b, true
		case quote != 0 && b == quote:
			quote = 0
		default:
			word, inWord = append(word, b), true
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, quote == 0
}
