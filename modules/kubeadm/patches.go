package kubeadm

import (
	"context"
	"fmt"
	"path"

	"orchd/modules/host"
)

// ValidatePatches takes the folder of patches that an operator names, if any.
func ValidatePatches(folder string) error {
	if folder != "" && !path.IsAbs(folder) {
		return fmt.Errorf("patches must be the absolute path of a folder on the hosts, not %q", folder)
	}
	return nil
}

// FindPatches fails if there is such a folder to look for, and the host lacks it.
func FindPatches(ctx context.Context, r host.Runner, name, folder string) error {
	if folder == "" {
		return nil
	}
	found, err := host.Exists(ctx, r, folder+"/.")
	if err == nil && !found {
		return fmt.Errorf("%s has no folder %s; kubeadm needs the patches on every host, where the folder may be empty", name, folder)
	}
	return err
}
