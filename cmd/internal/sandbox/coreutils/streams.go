package coreutils

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

func cat(p *shell.Process, _ shell.Flags, names []string) error {
	return eachInput(p, names, func(_ string, input io.Reader) error {
		_, err := io.Copy(p.Stdout(), input)
		return err
	})
}

func tee(p *shell.Process, flags shell.Flags, names []string) error {
	mode := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if flags.Has("a") {
		mode &^= os.O_TRUNC
	}
	outputs := []io.Writer{p.Stdout()}
	for _, name := range names {
		file, err := p.FS().Open(p.Abs(name), mode, p.Masked(0o666))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		outputs = append(outputs, file)
	}
	_, err := io.Copy(io.MultiWriter(outputs...), p.Stdin())
	return err
}

func sha256sum(p *shell.Process, _ shell.Flags, names []string) error {
	return eachInput(p, names, func(name string, input io.Reader) error {
		hash := sha256.New()
		_, err := io.Copy(hash, input)
		p.Printf("%x  %s\n", hash.Sum(nil), name)
		return err
	})
}

func base64Command(p *shell.Process, flags shell.Flags, names []string) error {
	text, err := readInputs(p, names)
	if err != nil {
		return err
	}
	if flags.Has("d") {
		data, err := base64.StdEncoding.DecodeString(text)
		p.Printf("%s", data)
		return err
	}
	encoded := base64.StdEncoding.AppendEncode(nil, []byte(text))
	if flags["w"] == "0" {
		p.Printf("%s", encoded)
		return nil
	}
	for line := range slices.Chunk(encoded, 76) {
		p.Printf("%s\n", line)
	}
	return nil
}

// An extent is how much head or tail is asked for.
type extent struct {
	count            int
	bytes, fromStart bool
}

var bareCount = regexp.MustCompile(`^-\d+$`)

func parseExtent(args []string) (extent, []string, error) {
	if len(args) > 0 && bareCount.MatchString(args[0]) {
		args = append([]string{"-n", args[0][1:]}, args[1:]...)
	}
	flags, names, err := shell.Parse(args, "c|bytes= n|lines=")
	if err != nil || len(flags) == 0 {
		return extent{count: 10}, names, err
	}
	text := flags["c"] + flags["n"]
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return extent{}, nil, fmt.Errorf("invalid number: '%s'", text)
	}
	return extent{count, flags.Has("c"), text[0] == '+'}, names, nil
}

func head(p *shell.Process, args []string) error {
	want, names, err := parseExtent(args)
	if err != nil {
		return err
	}
	return eachInput(p, names, func(_ string, input io.Reader) (err error) {
		if want.bytes {
			_, err = io.Copy(p.Stdout(), io.LimitReader(input, int64(want.count)))
			return err
		}
		lines := bufio.NewReader(input)
		for i := 0; i < want.count && err == nil; i++ {
			var line string
			line, err = lines.ReadString('\n')
			p.Printf("%s", line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}

func tail(p *shell.Process, args []string) error {
	want, names, err := parseExtent(args)
	if err != nil {
		return err
	}
	text, err := readInputs(p, names)
	if want.bytes {
		p.Printf("%s", text[want.tailStart(len(text)):])
	} else {
		lines := slices.Collect(strings.Lines(text))
		p.Printf("%s", strings.Join(lines[want.tailStart(len(lines)):], ""))
	}
	return err
}

func (e extent) tailStart(length int) int {
	if e.fromStart {
		return min(max(e.count-1, 0), length)
	}
	return max(length-e.count, 0)
}
