// Package orch holds the built-in orchestrations.
package orch

import "embed"

// Files holds the YAML files of this folder.
//
//go:embed *.yaml
var Files embed.FS
