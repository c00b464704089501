package web

// asOfParam makes a page of the memory show it as it was at a time. The links between those pages keep it.
const asOfParam = "asOf"

// An asOfControl is the form that chooses the time of a page. It is the data of the templates "as-of" and "as-of-notice".
type asOfControl struct {
	Action, Value string
	Kept          []option
	// Now is the address of the page without a time.
	Now string
}

func (v *viewRequest) asOfControl() asOfControl {
	return asOfControl{
		Action: v.URL.EscapedPath(), Value: v.param(asOfParam), Kept: keptParams(v.URL.Query(), asOfParam), Now: v.currentURL(asOfParam, "", "offset", ""),
	}
}

// memoryLink is [link] for a page of the memory, at the time of this one.
func (v *viewRequest) memoryLink(path string, pairs ...string) string {
	return link(path, append(pairs, asOfParam, v.param(asOfParam))...)
}

func (v *viewRequest) describeLink(uri string) string { return v.memoryLink("describe", "uri", uri) }
