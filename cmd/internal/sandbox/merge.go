package sandbox

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"
)

// pathKeys are where a config names files, which are relative to the file that holds them.
var pathKeys = []string{
	"state_dir", "pillar/files", "pillar/api/*_file", "ssh/*_file", "hooks/*/include", "hooks/*/file.managed/source",
	"hooks/*/file.managed/template",
}

// mergeConfig lays the file, if any, over the generated config. It works on nodes, so scalars stay as typed.
func mergeConfig(generated, file string) (string, error) {
	if file == "" {
		return generated, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read the extra config: %w", err)
	}
	var base, extra yaml.Node
	if err := yaml.Unmarshal(text, &extra); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if len(extra.Content) == 0 {
		return generated, nil
	}
	if extra.Content[0].Kind != yaml.MappingNode {
		return "", fmt.Errorf("%s: want a mapping of config keys, such as hooks and pillar", file)
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return "", err
	}
	if err := yaml.Unmarshal([]byte(generated), &base); err != nil {
		return "", err
	}
	anchorPaths(extra.Content[0], "", dir)
	mergeNodes(base.Content[0], extra.Content[0])
	merged, err := yaml.Marshal(&base)
	return string(merged), err
}

func mergeNodes(base, extra *yaml.Node) {
	if base.Kind != yaml.MappingNode || extra.Kind != yaml.MappingNode {
		*base = *extra
		return
	}
	values := map[string]*yaml.Node{}
	for i := 0; i < len(base.Content); i += 2 {
		values[base.Content[i].Value] = base.Content[i+1]
	}
	for i := 0; i < len(extra.Content); i += 2 {
		key, value := extra.Content[i], extra.Content[i+1]
		if old := values[key.Value]; old != nil {
			mergeNodes(old, value)
		} else {
			base.Content = append(base.Content, key, value)
		}
	}
}

// anchorPaths makes the file names under node absolute, since the merged config lies elsewhere.
func anchorPaths(node *yaml.Node, key, dir string) {
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			anchorPaths(child, key, dir)
		} else if i%2 == 1 {
			anchorPaths(child, path.Join(key, node.Content[i-1].Value), dir)
		}
	}
	if node.ShortTag() != "!!str" || node.Value == "" || strings.ContainsAny(node.Value[:1], "/~$") {
		return
	}
	for _, pattern := range pathKeys {
		if matched, _ := path.Match(pattern, key); matched {
			node.Value = filepath.Join(dir, node.Value)
		}
	}
}
