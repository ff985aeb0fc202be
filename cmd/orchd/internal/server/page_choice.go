package server

import (
	"net/http"

	"orchd/cmd/orchd/internal/server/catalog"
)

// A section is some orchestrations that belong together.
type section struct {
	Title   string
	Entries []catalog.Entry
}

func (s *Server) choicePage(c call) error {
	const own, everyday, hosts, trouble = 0, 1, 2, 3
	sections := []section{own: {Title: "Your own"}, everyday: {Title: "Everyday"}, hosts: {Title: "One host"}, trouble: {Title: "When something has gone wrong"}}
	for _, entry := range s.catalog.Entries(c.Context()) {
		place := everyday
		switch entry.Name {
		case "roll", "undo-rescue": // The first is only a base, and rollback leads to the second.
			continue
		case "join", "removal", "maintenance-start", "maintenance-end":
			place = hosts
		case "rescue", "restore", "rollback", "force-removal":
			place = trouble
		}
		if !entry.Builtin {
			place = own
		}
		sections[place].Entries = append(sections[place].Entries, entry)
	}
	return s.render(c, http.StatusOK, "choice", "New run", sections)
}
