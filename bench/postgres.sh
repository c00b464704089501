# shellcheck shell=bash
# Starts a PostgreSQL with its default settings until the script ends. Sets url, and dir to a temporary folder.
# shellcheck source=scripts/tools.sh
. scripts/tools.sh

bin=$(dirname "$(readlink -f "$(need initdb postgresql)")")
dir=$(mktemp -d) as=(env -C "$dir")
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root
	chown nobody "$dir"
	as+=(runuser -u nobody --)
fi
trap '"${as[@]}" "$bin/pg_ctl" -s -D data -m fast stop; rm -rf "$dir"' EXIT
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
"${as[@]}" "$bin/initdb" -D data -U postgres -A trust -E UTF8 --locale=C >/dev/null
"${as[@]}" "$bin/pg_ctl" -s -D data -l log -w start -o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300"
url="postgres://postgres@127.0.0.1:$port/postgres?sslmode=disable"
