package shell

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func exported(value string) expand.Variable {
	variable := scalar(value)
	variable.Exported = true
	return variable
}

func (s *shell) importEnv() {
	s.variables["PATH"] = scalar(DefaultPath)
	for name, value := range s.Env {
		s.variables[name] = exported(value)
	}
	s.variables["IFS"] = scalar(" \t\n")
	s.variables["PWD"] = exported(s.Abs("."))
	s.variables["PPID"] = scalar(strconv.Itoa(s.parent.pid))
}

// exportEnv brings the process's environment up to date, for a program about to be found or run.
func (s *shell) exportEnv() {
	s.Env = map[string]string{}
	for name, variable := range s.variables {
		if variable.Exported && variable.Set {
			s.Env[name] = variable.Str
		}
	}
}

// Get is part of expand.WriteEnviron.
func (s *shell) Get(name string) expand.Variable {
	switch name {
	case "@", "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, s.params...)}
	case "#":
		return scalar(strconv.Itoa(len(s.params)))
	case "?":
		return scalar(strconv.Itoa(s.last))
	case "$":
		return scalar(strconv.Itoa(s.mainPID))
	case "-":
		return scalar(string(slices.Sorted(maps.Keys(s.options))))
	case "0":
		return scalar(s.name)
	}
	if name == "!" && s.lastJob != 0 {
		return scalar(strconv.Itoa(s.lastJob))
	}
	if name != "" && name[0] >= '1' && name[0] <= '9' {
		if n, err := strconv.Atoi(name); err == nil && n <= len(s.params) {
			return scalar(s.params[n-1])
		}
	}
	// This is how expand asks for ~user. Without an answer, it would look in the real user database.
	if user, ok := strings.CutPrefix(name, "HOME "); ok {
		if user == "root" {
			return scalar("/root")
		}
		return scalar("/home/" + user)
	}
	return s.variables[name]
}

// Each is part of expand.WriteEnviron.
func (s *shell) Each(yield func(string, expand.Variable) bool) { maps.All(s.variables)(yield) }

// Set is part of expand.WriteEnviron.
func (s *shell) Set(name string, variable expand.Variable) error {
	old := s.variables[name]
	if old.ReadOnly {
		return fmt.Errorf("%s: is read only", name)
	}
	variable.Exported = old.Exported || s.options['a']
	s.variables[name] = variable
	return nil
}

func (s *shell) assign(name, value string) {
	if err := s.Set(name, scalar(value)); err != nil {
		s.abort(err)
	}
}

func (s *shell) expansion() *expand.Config {
	config := &expand.Config{Env: s, CmdSubst: s.substitute, NoUnset: s.options['u']}
	if !s.options['f'] {
		config.ReadDir2 = s.readDir
	}
	return config
}

func (s *shell) fields(words []*syntax.Word) []string {
	fields := make([]string, 0, len(words))
	for _, word := range words {
		if text, ok := s.plain(word.Parts, false); ok {
			fields = append(fields, text)
			continue
		}
		more, err := expand.Fields(s.expansion(), word)
		if err != nil {
			s.abort(err)
			return nil
		}
		fields = append(fields, more...)
	}
	return fields
}

// literal expands a word without splitting it. A missing word is empty.
func (s *shell) literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	if text, ok := s.plain(word.Parts, true); ok {
		return text
	}
	return s.word(expand.Literal, word)
}

func (s *shell) word(as func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word) string {
	text, err := as(s.expansion(), word)
	if err != nil {
		s.abort(err)
	}
	return text
}

func (s *shell) substitute(into io.Writer, command *syntax.CmdSubst) error {
	reader, writer := newPipe()
	defer reader.release()
	child := s.subshell(false, func(sub *shell) { sub.stmts(command.Stmts) }, connect(1, writer))
	_, err := io.Copy(into, boundStream{s.ctx, reader})
	s.substituted = s.await(child)
	return err
}

func (s *shell) readDir(name string) ([]fs.DirEntry, error) {
	infos, err := s.FS().ReadDir(s.Abs(name))
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	return entries, err
}
