// Command bench runs orchd beside its peers, and prints Markdown tables of what it measured.
// It needs Linux. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A row is one kind of work.
type row struct {
	name    string
	measure func(*bench, context.Context) error
}

var rows = []row{
	{"commands", (*bench).commands},
	{"exec", (*bench).exec},
	{"roll", (*bench).roll},
	{"packages", (*bench).packages},
	{"plan", (*bench).plan},
	{"states", (*bench).states},
	{"status", (*bench).status},
	{"update", (*bench).update},
	{"auto", (*bench).updateAuto},
	{"choosing", (*bench).choosing},
	{"upgrade", (*bench).upgrade},
	{"chain", (*bench).chain},
}

// sizes say how much work each row does.
type sizes struct {
	hosts, steps int
	// nodes is the smaller cluster. The larger has growth times as many.
	nodes    int
	labNodes []string
}

const growth = 10

var (
	fullSizes = sizes{50, 20, 500, []string{"cp1", "cp2", "cp3", "worker1", "worker2", "worker3"}}
	toySizes  = sizes{3, 2, 20, []string{"cp2"}}
)

// A bench is one run of the program.
type bench struct {
	sizes
	table
	bin, kubelab string
	// ansible is the path of ansible-playbook, or empty to leave it out.
	ansible string
	// release is the path of the first release's orchd, or empty to leave it out.
	release string
	// repeats is how often work is done. The median counts.
	repeats int
	// keep leaves each row's folder in place, with orchd's journals.
	keep bool
	// dir is the present row's own folder.
	dir string
}

func main() {
	b := &bench{sizes: fullSizes, table: table{w: os.Stdout}}
	flag.StringVar(&b.bin, "bin", "bin", "the `folder` that holds orchd and orchd-sandbox")
	flag.StringVar(&b.kubelab, "kubelab", "testdata/kubelab/kubelab", "the lab's `script`")
	flag.StringVar(&b.ansible, "ansible", "", "the `path` of ansible-playbook; without it Ansible is left out")
	flag.StringVar(&b.release, "release", "", "the `path` of the first release's orchd, with which status is compared")
	flag.IntVar(&b.repeats, "repeats", 3, "how often work is done; the median counts")
	mirror := flag.String("mirror", "", "only serve this `folder` to the lab's hosts, as the row packages has it do under `kubelab run`")
	flag.BoolVar(&b.keep, "keep", false, "keep each row's folder, with orchd's journals")
	flag.IntVar(&b.nodes, "nodes", b.nodes, "the size of the smaller cluster; the larger has ten times as many")
	toy := flag.Bool("toy", false, "do very little, to see that the benchmark works")
	flag.Parse()
	if *toy {
		b.sizes = toySizes
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *mirror != "" {
		err = serveMirror(*mirror)
	} else {
		err = b.run(ctx, flag.Args())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run measures the named rows, or all. A row that fails does not stop the others.
func (b *bench) run(ctx context.Context, names []string) (err error) {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if b.repeats < 1 {
		return errors.New("-repeats must be at least 1")
	}
	if b.bin, err = filepath.Abs(b.bin); err != nil {
		return err
	}
	b.header()
	for _, r := range chosen {
		if ctx.Err() != nil {
			break
		}
		if failure := b.measureRow(ctx, r); failure != nil {
			b.note("not measured", strings.SplitN(failure.Error(), "\n", 2)[0])
			err = errors.Join(err, fmt.Errorf("%s: %w", r.name, failure))
		}
	}
	return errors.Join(err, ctx.Err())
}

func choose(names []string) (chosen []row, err error) {
	var known []string
	for _, r := range rows {
		known = append(known, r.name)
		if len(names) == 0 || slices.Contains(names, r.name) {
			chosen = append(chosen, r)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no row %q; there are: %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

func (b *bench) measureRow(ctx context.Context, r row) (err error) {
	if b.dir, err = os.MkdirTemp("", "bench-"); err != nil {
		return err
	}
	if b.keep {
		fmt.Fprintf(os.Stderr, "bench: %s works in %s\n", r.name, b.dir)
	} else {
		defer os.RemoveAll(b.dir)
	}
	defer func(began time.Time) {
		fmt.Fprintf(os.Stderr, "bench: %s took %s\n", r.name, time.Since(began).Round(time.Second))
	}(time.Now())
	return r.measure(b, ctx)
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// write puts files, by name, into the row's folder.
func (b *bench) write(files map[string]string) (err error) {
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(b.path(name), []byte(content), 0o600))
	}
	return err
}
