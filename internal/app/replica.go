package app

import "github.com/ontogate/ontogate/internal/domain"

// warnOfFiles tells of the sources that replicas would each have a copy of.
func (d *Domain) warnOfFiles() {
	if w := d.Workspace; w.Resident && w.DB.Postgres() {
		for _, s := range d.Sources {
			if s.URL == domain.Embedded || s.Scheme() == "sqlite" {
				w.Log.Warn("the state store is PostgreSQL, but this source is a file that replicas would not share: give it a database's URL before you run a second one",
					"domain", d.ID, "source", s.Name)
			}
		}
	}
}
