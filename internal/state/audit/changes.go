package audit

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

// manyChanges is how many changes a payload must have for [appendChanges] to write them.
const manyChanges = 100

// appendChanges adds [Payload.Changes] to the JSON of the rest. It spares the new rows of an import most of the time that reflection takes.
func appendChanges(object []byte, changes []sif.Change) (_ []byte, err error) {
	b := append(reopen(object), `"changes":[`...)
	for i := range changes {
		if i == manyChanges {
			b = slices.Grow(b, (len(b)-len(object))/i*len(changes)*9/8)
		}
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = appendChange(b, &changes[i]); err != nil {
			return nil, err
		}
	}
	return append(b, "]}"...), nil
}

func appendChange(b []byte, c *sif.Change) ([]byte, error) {
	others := *c
	others.Op = ""
	others.Entity = ""
	others.Key = sif.Row{}
	others.Label = ""
	others.After = nil
	others.Provisional = nil
	if c.After == nil || !reflect.ValueOf(&others).Elem().IsZero() {
		text, err := json.Marshal(c)
		return append(b, text...), err
	}
	b = doc.AppendString(append(b, `{"op":`...), string(c.Op))
	b = doc.AppendString(append(b, `,"entity":`...), c.Entity)
	b, err := c.Key.AppendJSON(append(b, `,"key":`...))
	if err != nil {
		return nil, err
	}
	if c.Label != "" {
		b = doc.AppendString(append(b, `,"label":`...), c.Label)
	}
	if b, err = c.After.AppendJSON(append(b, `,"after":`...)); err != nil {
		return nil, err
	}
	if len(c.Provisional) > 0 {
		names, _ := json.Marshal(c.Provisional) // they are texts
		b = append(append(b, `,"provisional":`...), names...)
	}
	return append(b, '}'), nil
}
