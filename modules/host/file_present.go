package host

import (
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
)

// A PresentFile is a regular file as it is on a host.
type PresentFile struct {
	// Content is nil if the file is larger than was asked for.
	Content *string
	// Mode is octal, and Owner is USER:GROUP.
	Mode, Owner string
}

// ReadPresent follows links, and returns nil if there is no regular file.
func ReadPresent(ctx context.Context, r Runner, path string, mostBytes int) (*PresentFile, error) {
	const script = `set -e
[ -f "$ORCHD_PATH" ] || exit 0
echo "mode=$(stat -L -c %a "$ORCHD_PATH")"
echo "owner=$(stat -L -c %U:%G "$ORCHD_PATH")"
[ "$(stat -L -c %s "$ORCHD_PATH")" -le "$ORCHD_MOST" ] || exit 0
content=$(base64 -w 0 <"$ORCHD_PATH")
echo "content=$content"`
	found, err := ask(ctx, roomy(r), script, map[string]string{"ORCHD_PATH": path, "ORCHD_MOST": strconv.Itoa(mostBytes)})
	if err != nil || found.one("mode") == "" {
		return nil, err
	}
	file := &PresentFile{Mode: found.one("mode"), Owner: found.one("owner")}
	if found["content"] != nil {
		content, err := base64.StdEncoding.DecodeString(found.one("content"))
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		file.Content = new(string(content))
	}
	return file, nil
}
