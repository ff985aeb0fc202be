package view

import (
	"fmt"
	"io"
	"strings"
)

// Offers are the versions to which a cluster can go. The JSON names are promised to scripts.
type Offers struct {
	// Current is that of the oldest control plane.
	Current  string  `json:"current"`
	Versions []Offer `json:"versions"`
	// End is why the list goes no further.
	End string `json:"end"`
}

// An Offer is the newest release of one minor version, with the verdict of its plan.
type Offer struct {
	Version string `json:"version"`
	// Args are the parameters that ask for it.
	Args     []string `json:"args"`
	Ready    bool     `json:"ready"`
	Blockers []string `json:"blockers"`
	Warnings []string `json:"warnings"`
}

// WriteOffers prints them for people. orchestration is what the user called it.
func WriteOffers(w io.Writer, orchestration string, o *Offers) {
	fmt.Fprintf(w, "The control planes are at %s.\n", o.Current)
	for _, offer := range o.Versions {
		verdict := "ready"
		if !offer.Ready {
			verdict = "blocked"
		}
		if len(offer.Warnings) > 0 {
			verdict += ", with " + count(len(offer.Warnings), "warning")
		}
		fmt.Fprintf(w, "\n%s is %s: orchd plan %s %s\n", offer.Version, verdict, orchestration, strings.Join(offer.Args, " "))
		for _, blocker := range offer.Blockers {
			fmt.Fprintln(w, indent(blocker, "  "))
		}
	}
	fmt.Fprintf(w, "\nThe search for newer versions ended here: %s\n", clean(o.End))
}
