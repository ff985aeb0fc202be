package debian

import (
	"strings"

	"orchd/cmd/internal/sandbox/shell"
)

// aptDownload writes, for each NAME=VERSION, a .deb that holds just those words.
func (h *Host) aptDownload(p *shell.Process, requests []string, onlyLook bool) error {
	return h.locked(p, func(*strings.Builder) error {
		for _, request := range requests {
			name, version, _ := strings.Cut(request, "=")
			if _, known := h.packages[name]; !known {
				return shell.Failf(aptFailure, "E: Unable to locate package %s", name)
			}
			if onlyLook {
				continue
			}
			if err := h.files.WriteFile(p.Abs(name+"_"+version+"_amd64.deb"), request, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
}

// unpacked turns the path of such a .deb into its request, and leaves any other as it is.
func (h *Host) unpacked(request string) string {
	if content, err := h.files.ReadFile(request); err == nil && strings.HasSuffix(request, ".deb") {
		return content
	}
	return request
}
