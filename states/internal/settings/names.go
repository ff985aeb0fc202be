package settings

import (
	"encoding/json"
	"fmt"
	"slices"
)

// WithNames adds names to the API server's in a ClusterConfiguration, and returns those that were new.
// A folder that is not empty replaces that of the certificates.
func WithNames(configuration string, names []string, folder string) (text string, added []string, err error) {
	const path = "apiServer.certSANs"
	edited, err := editYAML([]byte(configuration), func(document []byte) ([]byte, error) {
		var all []string
		if listed := at(document, path); listed != nil {
			if err := json.Unmarshal(listed, &all); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		for _, name := range names {
			if !slices.Contains(all, name) {
				all, added = append(all, name), append(added, name)
			}
		}
		document, err := set(document, path, encode(all))
		if err == nil && folder != "" {
			return set(document, "certificatesDir", encode(folder))
		}
		return document, err
	})
	return string(edited), added, err
}
