package debian

import (
	"errors"
	"io"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

var errNotRoot = errors.New("permission denied: this needs root")

func (h *Host) sudo(p *shell.Process, args []string) error {
	flags, argv, err := shell.ParseLeading(args, "n S H E k p=")
	if err != nil {
		return err
	}
	h.mu.Lock()
	refused := h.sudoRefused && p.UID != 0
	h.mu.Unlock()
	if refused {
		return errors.New("a password is required")
	}
	if p.UID = 0; !flags.Has("E") {
		p.Env = loginEnv("root")
	}
	return p.Exec(argv)
}

func (h *Host) uname(p *shell.Process, args []string) error {
	flags, _, err := shell.Parse(args, "a s n r m")
	if err != nil {
		return err
	}
	if len(flags) == 0 {
		flags["s"] = ""
	}
	return h.locked(p, func(out *strings.Builder) error {
		var words []string
		for i, word := range []string{"Linux", h.name, h.kernel, "x86_64"} {
			if flags.Has("a") || flags.Has("snrm"[i:i+1]) {
				words = append(words, word)
			}
		}
		out.WriteString(strings.Join(words, " ") + "\n")
		return nil
	})
}

func (h *Host) hostname(p *shell.Process, args []string) error {
	flags, names, err := shell.Parse(args, "I|i s f")
	switch {
	case err != nil:
		return err
	case len(names) > 0:
		return errors.New("setting the name is not simulated")
	case flags.Has("I"):
		p.Printf("%s\n", h.address)
	default:
		p.Printf("%s\n", h.name)
	}
	return nil
}

func (h *Host) logger(p *shell.Process, args []string) error {
	_, words, err := shell.Parse(args, "t|tag= p|priority= i")
	if err != nil {
		return err
	}
	text := []byte(strings.Join(words, " "))
	if len(words) == 0 {
		text, err = io.ReadAll(p.Stdin())
	}
	for line := range strings.Lines(string(text)) {
		h.surroundings.Log(strings.TrimSuffix(line, "\n"))
	}
	return err
}
