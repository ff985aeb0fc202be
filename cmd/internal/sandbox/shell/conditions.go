package shell

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"orchd/cmd/internal/sandbox/memfs"
)

// comparisons lists the results of cmp.Compare that each operator accepts.
var comparisons = map[string][]int{
	"=": {0}, "!=": {-1, 1}, "<": {-1}, ">": {1}, "-nt": {1}, "-ot": {-1},
	"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1},
}

func bracket(p *Process, args []string) error {
	if len(args) == 0 || args[len(args)-1] != "]" {
		return Failf(2, "missing ]")
	}
	return test(p, args[:len(args)-1])
}

func test(p *Process, args []string) error {
	holds, err := p.holds(args)
	if err != nil {
		return err
	}
	return Status(statusOf(holds))
}

func (p *Process) holds(args []string) (bool, error) {
	switch {
	case len(args) < 2:
		return len(args) == 1 && args[0] != "", nil
	case len(args) == 3 && comparisons[args[1]] != nil:
		order, err := p.compare(args[0], args[1], args[2])
		return slices.Contains(comparisons[args[1]], order), err
	}
	for _, connective := range []string{"-o", "-a"} {
		if i := slices.Index(args[1:len(args)-1], connective) + 1; i > 0 {
			left, err := p.holds(args[:i])
			if err != nil || left == (connective == "-o") {
				return left, err
			}
			return p.holds(args[i+1:])
		}
	}
	switch {
	case args[0] == "!":
		holds, err := p.holds(args[1:])
		return !holds, err
	case len(args) == 2:
		return p.unary(args[0], args[1])
	}
	return false, Failf(2, "%s: unexpected operator", args[0])
}

func (p *Process) compare(left, operator, right string) (int, error) {
	switch {
	case operator[0] != '-':
		return cmp.Compare(left, right), nil
	case operator == "-nt" || operator == "-ot":
		a, _ := p.FS().Stat(p.Abs(left)) // A missing file is the oldest.
		b, _ := p.FS().Stat(p.Abs(right))
		return a.ModTime().Compare(b.ModTime()), nil
	}
	var numbers [2]int
	for i, text := range []string{left, right} {
		var err error
		if numbers[i], err = strconv.Atoi(strings.TrimSpace(text)); err != nil {
			return 0, Failf(2, "Illegal number: %s", text)
		}
	}
	return cmp.Compare(numbers[0], numbers[1]), nil
}

func (p *Process) unary(operator, operand string) (bool, error) {
	files, name := p.FS(), p.Abs(operand)
	info, err := files.Stat(name)
	exists := err == nil
	switch operator {
	case "-n":
		return operand != "", nil
	case "-z":
		return operand == "", nil
	case "-e":
		return exists, nil
	case "-f":
		return exists && info.Mode().IsRegular(), nil
	case "-d":
		return info.IsDir(), nil
	case "-c":
		return info.Mode()&fs.ModeDevice != 0, nil
	case "-s":
		return info.Size() > 0, nil
	case "-O":
		return exists && info.UID == p.UID, nil
	case "-L", "-h":
		link, _ := files.Lstat(name)
		return link.Target != "", nil
	case "-r":
		return files.Allows(name, memfs.Read), nil
	case "-w":
		return files.Allows(name, memfs.Write), nil
	case "-x":
		return files.Allows(name, memfs.Execute) || !exists && p.commandAt(name) != nil, nil
	case "-t", "-p", "-S", "-b":
		return false, nil // There are no terminals, FIFOs, sockets or disks.
	}
	return false, Failf(2, "%s: unexpected operator", operator)
}
