package expr

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/ontogate/ontogate/sif"
)

func parseJSON(text sif.JSON) ref.Val {
	var tree any
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return types.WrapErr(err)
	}
	return jsonAdapter{}.NativeToValue(tree)
}

// A jsonAdapter reads a number as a double, as CEL has it, unless that would change it: then it is a decimal.
type jsonAdapter struct{}

func (a jsonAdapter) NativeToValue(v any) ref.Val {
	switch v := v.(type) {
	case map[string]any:
		return types.NewStringInterfaceMap(a, v)
	case []any:
		return types.NewDynamicList(a, v)
	case json.Number:
		exact := parseNumber(v.String())
		if f, err := v.Float64(); err == nil && (types.IsError(exact) || equal(exact, types.Double(f)) == types.True) {
			return types.Double(f)
		}
		return exact
	}
	return types.DefaultTypeAdapter.NativeToValue(v)
}

// jsonTree returns a value in the form that encoding/json writes without loss.
func jsonTree(v ref.Val, zone *time.Location) (_ any, err error) {
	switch v := v.(type) {
	case number:
		return json.Number(v.String()), nil
	case types.Null, types.Bool, types.Int, types.Double, types.String, types.Timestamp:
		return fromCEL(v, zone)
	case object:
		if r, isRecord := v.value.(*record); isRecord {
			members := map[string]any{}
			for i := 0; err == nil && i < len(r.fields); i++ {
				members[r.param.Fields[i].Name], err = jsonTree(r.fields[i].cel, zone)
			}
			return members, err
		}
		if row, isRow := v.value.(Row); isRow && len(row.Entity().Key) == 1 {
			return fromCEL(v, zone)
		}
	case traits.Mapper:
		members := map[string]any{}
		for keys := v.Iterator(); err == nil && keys.HasNext() == types.True; {
			key := keys.Next()
			members[fmt.Sprint(key.Value())], err = jsonTree(v.Get(key), zone)
		}
		return members, err
	case traits.Lister:
		items := make([]any, v.Size().(types.Int))
		for i := 0; err == nil && i < len(items); i++ {
			items[i], err = jsonTree(v.Get(types.Int(i)), zone)
		}
		return items, err
	}
	return nil, fmt.Errorf("a %s cannot be stored", v.Type().TypeName())
}
