package engine

import (
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/internal/records/exec"
)

// settings works out a source's session for the caller. Seeds and the relay of receipts have no caller, and so no session.
func (v *view) settings(store *exec.Store) (map[string]string, error) {
	d := v.engine.domain
	session := d.Sources[slices.IndexFunc(d.Sources, func(s *domain.Source) bool { return s.Name == store.Name })].Session
	if len(session) == 0 || v.skipsRules() {
		return nil, nil
	}
	settings := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(session)) {
		template, err := d.Exprs.Over(nil).Template(session[name])
		if err != nil {
			return nil, err
		}
		if settings[name], err = template.Complete(&expr.Vars{Caller: v.caller, Now: v.now}); err != nil {
			v.engine.opts.Log.Warn("a source's session has no value for a caller", "domain", d.ID, "source", store.Name, "setting", name, "error", err)
			return nil, fault.New(fault.Forbidden, "Call as a user, in a role, that the source's session provides for.",
				"the source %s must be told who calls, and its session has no value for this caller", store.Name)
		}
	}
	return settings, nil
}
