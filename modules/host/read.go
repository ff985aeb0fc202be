package host

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"orchd/modules/ssh"
)

// ReadFiles returns the content of each file in one round trip, and nil for one that is missing or empty.
func ReadFiles(ctx context.Context, r Runner, paths ...string) ([][]byte, error) {
	var script strings.Builder
	for _, name := range paths {
		fmt.Fprintf(&script, "if [ -e %[1]s ]; then base64 < %[1]s || exit; fi; echo ,\n", ssh.Quote(name))
	}
	result, err := r.Run(ctx, ssh.Command{Script: script.String()})
	if err != nil {
		return nil, err
	}
	parts := strings.Split(result.Stdout, ",")
	if result.Status != 0 || len(parts) != len(paths)+1 {
		return nil, fmt.Errorf("cannot read %s: %s", strings.Join(paths, ", "), strings.TrimSpace(result.Stderr))
	}
	contents := make([][]byte, len(paths))
	for i, name := range paths {
		content, err := base64.StdEncoding.DecodeString(parts[i])
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
		if len(content) > 0 {
			contents[i] = content
		}
	}
	return contents, nil
}
