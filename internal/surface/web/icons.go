package web

import (
	"html/template"
)

// icons are strokes on a grid of 24.
var icons = map[string]string{
	"home":     "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
	"chat":     "M5 5h14a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-8l-4 4v-4H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1z",
	"inbox":    "M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5",
	"ontology": "M9 4h6v5H9zM3 15h6v5H3zM15 15h6v5h-6zM12 9v3M6 15v-3h12v3",
	"audit":    "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4",
	"graph":    "M8.5 12a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M20 6a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M20 18a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M8.3 10.8l7-3.6M8.3 13.2l7 3.6",
	"code":     "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
	"upload":   "M12 15V4M8 8l4-4 4 4M4 15v5h16v-5",
	"download": "M12 4v11M8 11l4 4 4-4M4 15v5h16v-5",
	"table":    "M4 5h16v14H4zM4 10h16M10 10v9",
	"search":   "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5L20 20",
	"check":    "M5 12.5l4.5 4.5L19 7",
	"cross":    "M6 6l12 12M18 6L6 18",
	"plus":     "M12 5v14M5 12h14",
	"arrow":    "M5 12h14M13 6l6 6-6 6",
	"back":     "M19 12H5M11 6l-6 6 6 6",
	"send":     "M12 19V5M6 11l6-6 6 6",
	"stop":     "M7 7h10v10H7z",
	"play":     "M8 5l11 7-11 7z",
	"switch":   "M8 9l4-4 4 4M8 15l4 4 4-4",
	"edit":     "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
	"trash":    "M5 7h14M9 7V4h6v3M7 7l1 13h8l1-13",
	"warn":     "M12 4l9 16H3zM12 10v4M12 17v.1",
	"info":     "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 11v5M12 8v.1",
	"clock":    "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 7v5l3 2",
	"theme":    "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
	"menu":     "M4 7h16M4 12h16M4 17h16",
	"user":     "M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M5 20c1-3.5 3.5-5 7-5s6 1.5 7 5",
	"out":      "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
	"bolt":     "M13 3L5 13.5h6L11 21l8-10.5h-6z",
	"copy":     "M9 9h11v11H9zM15 9V4H4v11h5",
	"chart":    "M5 20V11M12 20V4M19 20v-6",
	"undo":     "M9 5L4 10l5 5M4 10h11a5 5 0 0 1 0 10h-4",
	"note":     "M5 4h14v11l-5 5H5zM14 20v-5h5M8.5 9h7M8.5 12.5h4",
	"gate":     "M5 20V11a7 7 0 0 1 14 0v9M9.5 13l2 2 3.5-4",
}

func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="` + icons[name] + `"/></svg>`)
}
