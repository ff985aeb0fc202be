// Command orchd updates, upgrades, replaces and removes the nodes of a Kubernetes cluster over SSH.
package main

import (
	"os"

	"orchd/cmd/orchd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
