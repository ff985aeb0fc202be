package ansible

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"orchd/engine/document"
)

const vaultHeader = "$ANSIBLE_VAULT;"

var (
	yamlExtensions = []string{"", ".yml", ".yaml", ".json"}
	// A file without an extension is YAML if its first line that says anything could not be a host or a section.
	looksLikeYAML = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:---|\{|[\w.-]+:\s)`)
	ansibleTag    = regexp.MustCompile(`([:-]\s+)!(?:vault|unsafe)(\s)`)
	loginVariable = regexp.MustCompile(`(?m)^(?:[^#\n]*[\s{,"'])?ansible_\w+["']?\s*:`)
)

func parseYAML(path string, data []byte) (*document.Node, error) {
	root, faults := document.Parse(path, ansibleTag.ReplaceAll(data, []byte("${1}!!str$2")))
	if faults != nil {
		return nil, errors.New(faults.Error()) // As text, since the lines must not be shown.
	}
	return root, wantMap(root, "the file")
}

func wantMap(n *document.Node, what string) error {
	if n.IsNull() || n.Type == document.Map {
		return nil
	}
	return fmt.Errorf("%s: %s must be a map, not %s", n.Pos, what, n.Describe())
}

func (inv *inventory) readYAML(path string, data []byte) error {
	root, err := parseYAML(path, data)
	if err != nil {
		return err
	}
	if root.Get("plugin").IsScalar() || root.Get("_meta") != nil {
		return fmt.Errorf("%s is no static inventory; %s", path, exportHint)
	}
	return inv.readGroups(root, nil)
}

func (inv *inventory) readGroups(groups *document.Node, parent *group) error {
	for _, entry := range groups.Entries {
		g := inv.group(entry.Key)
		if parent != nil {
			g.parents = append(g.parents, parent)
		}
		if err := wantMap(entry.Value, "the group "+g.name); err != nil {
			return err
		}
		for _, section := range entry.Value.Entries {
			if err := inv.readSection(g, section); err != nil {
				return err
			}
		}
	}
	return nil
}

func (inv *inventory) readSection(g *group, section document.Entry) error {
	content := section.Value
	if content.Type == document.String { // One name may stand for a map that holds only it.
		content = &document.Node{Type: document.Map, Entries: []document.Entry{{Key: content.Text, Pos: content.Pos, Value: &document.Node{Type: document.Null}}}}
	}
	if err := wantMap(content, section.Key); err != nil {
		return err
	}
	switch section.Key {
	case "vars":
		g.vars.read(content)
	case "children":
		return inv.readGroups(content, g)
	case "hosts":
		for _, h := range content.Entries {
			own := vars{}
			own.read(h.Value)
			if err := errors.Join(wantMap(h.Value, "the host "+h.Key), inv.add(h.Key, g, own, h.Pos)); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("%s: a group has only hosts, children and vars", section.Pos)
	}
	return nil
}

func (v vars) read(n *document.Node) {
	for _, entry := range n.Entries {
		value := Value{Text: entry.Value.Text, Pos: entry.Pos}
		if !entry.Value.IsNull() && !entry.Value.IsScalar() {
			value.Opaque = entry.Value.Describe()
		}
		v.set(entry.Key, value)
	}
}

// readVars reads the first of dir/kind/name and that with an extension: a file, or a folder of them.
func (inv *inventory) readVars(dir, kind, name string) (vars, error) {
	found := vars{}
	for _, extension := range yamlExtensions {
		path := filepath.Join(dir, kind, name+extension)
		if _, err := os.Stat(path); filepath.IsLocal(name) && !errors.Is(err, fs.ErrNotExist) {
			return found, inv.readVarsAt(path, found)
		}
	}
	return found, nil
}

func (inv *inventory) readVarsAt(path string, into vars) error {
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			name := entry.Name()
			if name[0] == '.' || strings.HasSuffix(name, "~") || !slices.Contains(yamlExtensions, filepath.Ext(name)) {
				continue
			}
			if err := inv.readVarsAt(filepath.Join(path, name), into); err != nil {
				return err
			}
		}
		return nil
	}
	data, err := document.ReadFile(path)
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(data, []byte(vaultHeader)):
		inv.warnings = append(inv.warnings, path+" is encrypted with Ansible Vault, so any address, user, port or key in it is not used")
		return nil
	case !loginVariable.Match(data):
		return nil // Most such files are none of orchd's business, whatever faults they have.
	}
	root, err := parseYAML(path, data)
	if err == nil {
		into.read(root)
	}
	return err
}
