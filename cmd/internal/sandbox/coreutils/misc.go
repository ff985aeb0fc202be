package coreutils

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/cmd/internal/sandbox/shell"
)

func env(p *shell.Process, args []string) error {
	flags, args, err := shell.ParseLeading(args, "i u=")
	if err != nil {
		return err
	}
	if flags.Has("i") {
		clear(p.Env)
	}
	delete(p.Env, flags["u"])
	for ; len(args) > 0; args = args[1:] {
		name, value, ok := strings.Cut(args[0], "=")
		if !ok {
			return p.Exec(args)
		}
		p.Env[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		p.Printf("%s=%s\n", name, p.Env[name])
	}
	return nil
}

func sleep(p *shell.Process, args []string) error {
	return each(args, func(text string) error {
		interval, err := shell.ParseInterval(text)
		select {
		case <-time.After(interval):
		case <-p.Context().Done():
		}
		return err
	})
}

func date(p *shell.Process, _ shell.Flags, args []string) error {
	now := time.Now().UTC()
	format, ok := strings.CutPrefix(append(args, "+%c")[0], "+")
	if !ok {
		return errors.New("setting the time is not simulated")
	}
	fields := []string{"%%", "%", "%s", strconv.FormatInt(now.Unix(), 10), "%N", now.Format(".000000000")[1:]}
	for field, layout := range map[string]string{
		"%Y": "2006", "%m": "01", "%d": "02", "%H": "15", "%M": "04", "%S": "05",
		"%F": time.DateOnly, "%T": time.TimeOnly, "%c": time.UnixDate,
	} {
		fields = append(fields, field, now.Format(layout))
	}
	p.Printf("%s\n", strings.NewReplacer(fields...).Replace(format))
	return nil
}

func seq(p *shell.Process, args []string) error {
	if len(args) == 1 {
		args = []string{"1", args[0]}
	}
	if len(args) != 2 {
		return errors.New("usage: seq [FIRST] LAST")
	}
	first, badFirst := strconv.Atoi(args[0])
	last, badLast := strconv.Atoi(args[1])
	err := errors.Join(badFirst, badLast)
	for n := first; err == nil && n <= last && p.Context().Err() == nil; n++ {
		p.Printf("%d\n", n)
	}
	return err
}

func dirname(p *shell.Process, _ shell.Flags, names []string) error {
	return each(names, func(name string) error {
		p.Printf("%s\n", path.Dir(path.Clean(name)))
		return nil
	})
}

func basename(p *shell.Process, _ shell.Flags, args []string) error {
	if len(args) == 0 {
		return errOperand
	}
	p.Printf("%s\n", strings.TrimSuffix(path.Base(args[0]), append(args, "")[1]))
	return nil
}
