package host

import (
	"context"
	"fmt"

	"orchd/modules/ssh"
)

// Resolve returns the addresses that the host's resolver has for a name, and fails if it has none.
func Resolve(ctx context.Context, r Runner, name string) ([]string, error) {
	found, err := ask(ctx, r, "getent ahosts -- "+ssh.Quote(name)+` | while read -r address rest; do echo "address=$address"; done`, nil)
	if err == nil && len(found["address"]) == 0 {
		err = fmt.Errorf("%s has no address", name)
	}
	return found["address"], err
}
