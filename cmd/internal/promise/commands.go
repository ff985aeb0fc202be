package promise

import (
	"fmt"
	"maps"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands lists a command, those below it, and the flags that each takes, inherited ones included.
func Commands(cmd *cobra.Command) Listing {
	path := cmd.CommandPath()
	listing := Listing{path: "command"}
	for _, alias := range cmd.Aliases {
		listing[path+" alias "+alias] = ""
	}
	cmd.InitDefaultVersionFlag()
	for _, flags := range []*pflag.FlagSet{cmd.InheritedFlags(), cmd.LocalFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			listing[path+" --"+flag.Name] = fmt.Sprintf("%s, default %q", flag.Value.Type(), flag.DefValue)
			if flag.Shorthand != "" {
				listing[path+" -"+flag.Shorthand] = "--" + flag.Name
			}
			if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
				listing.Demand(path, "--"+flag.Name)
			}
		})
	}
	for _, sub := range cmd.Commands() {
		maps.Copy(listing, Commands(sub))
	}
	return listing
}
