// Ontogate stands between AI agents and real data. Run `ontogate demo` to see it.
package main

import "github.com/ontogate/ontogate"

func main() { ontogate.Main() }
