// Package reference generates the JSON Schemas and the page of kinds in docs/, from the definitions
// that the compiler checks files against. Its test finds drift, and `make generate` mends it.
package reference

import (
	"bytes"
	"encoding/json"

	"orchd/engine/state"
)

const orchestrationFile = "orchestration.json"

// Files returns what is generated, by its path below docs/.
func Files(catalog *state.Catalog) (map[string][]byte, error) {
	files := map[string][]byte{"kinds.md": kindsPage(catalog)}
	for name, root := range map[string]*schema{
		orchestrationFile: orchestrationSchema(catalog), "config.json": configSchema(), "pillar.json": pillarSchema(catalog),
	} {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		if err := encoder.Encode(root); err != nil {
			return nil, err
		}
		files["schemas/"+name] = text.Bytes()
	}
	return files, nil
}
