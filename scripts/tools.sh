# shellcheck shell=bash
# Finds the programs that the tests need, and installs those that are missing.

tools=${ONTOGATE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/ontogate/tools}

# need PROGRAM CONDA_PACKAGE [DEBIAN_PACKAGE...] prints the path of a program.
# Root installs from Debian where that has it; all else comes from conda-forge,
# into a folder of the user's own.
need() {
	local program=$1 conda=$2
	shift 2
	[ "$conda" != postgresql ] || set -- postgresql
	locate "$program" "$conda" && return
	echo "Installing $program" >&2
	if [ $# -gt 0 ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
		apt-get update -qq >&2
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
	elif [ -n "$conda" ] && command -v micromamba >/dev/null; then
		micromamba create -q -y -r "$tools/root" -p "$tools/$conda" --override-channels -c conda-forge "$conda" >&2
	fi
	locate "$program" "$conda" && return
	echo "The tests need $program. Put it on the PATH${conda:+, or install micromamba so that this script can fetch it}." >&2
	return 1
}

# need_npm NAME PACKAGE@VERSION... prints a folder whose node_modules has the packages.
need_npm() {
	local folder npm
	folder=$tools/$1-$(echo "$*" | cksum | cut -d' ' -f1)
	shift
	if [ ! -f "$folder/package-lock.json" ]; then
		npm=$(need npm nodejs npm) || return
		PATH=$(dirname "$npm"):$PATH "$npm" install --silent --ignore-scripts --prefix "$folder" "$@" >&2 || return
	fi
	echo "$folder"
}

# need_axe prints the path of axe-core's script, which checks the pages' accessibility.
need_axe() {
	local folder
	folder=$(need_npm axe axe-core@4.14.1) && echo "$folder/node_modules/axe-core/axe.min.js"
}

# need_python prints the path of a Python that has the SPARQL clients, the OWL reasoner and the embedding model of the tests.
need_python() {
	if [ ! -x "$tools/wordllama/bin/python" ]; then
		echo "Installing wordllama, SPARQLWrapper, rdflib and owlrl" >&2
		micromamba create -q -y -r "$tools/root" -p "$tools/wordllama" --override-channels -c conda-forge wordllama sparqlwrapper rdflib owlrl >&2 || return
	fi
	echo "$tools/wordllama/bin/python"
}

locate() {
	local path=$tools/$2/bin:$PATH:/usr/sbin folder
	for folder in /usr/lib/postgresql/*/bin; do path=$path:$folder; done
	PATH=$path command -v "$1"
}
