package view

import (
	"fmt"
	"io"
	"strings"
)

// An Adoption is the result of `orchd adopt`.
type Adoption struct {
	Nodes []AdoptedNode `json:"nodes"`
}

// An AdoptedNode is a host with the revision that was recorded for it.
type AdoptedNode struct {
	Name     string `json:"name"`
	Group    string `json:"group"`
	Revision string `json:"revision"`
}

// WriteAdoption prints a line for each revision.
func WriteAdoption(w io.Writer, adoption Adoption) error {
	w = Plain(w)
	var revisions []string
	names := map[string][]string{}
	for _, node := range adoption.Nodes {
		if names[node.Revision] == nil {
			revisions = append(revisions, node.Revision)
		}
		names[node.Revision] = append(names[node.Revision], node.Name)
	}
	var text strings.Builder
	for _, revision := range revisions {
		fmt.Fprintf(&text, "Recorded revision %s on %s.\n", revision, some(names[revision]))
	}
	if len(revisions) == 0 {
		text.WriteString("The pillar has no spec for these nodes, so there is nothing to adopt.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
