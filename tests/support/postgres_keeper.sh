#!/usr/bin/env bash
# Keeps a throwaway PostgreSQL cluster for as long as standard input is open, so that it goes away
# however its user ends. It listens on a socket in a private folder, and on no TCP port.
#
# usage: postgres_keeper.sh CACHE_DIR WAL_SEGMENT_MIB [SERVER_OPTION...]
#
# Reads one command a line, and answers each with the folder. The commands are start, stop, crash,
# create NAME, promote, and follow FOLDER, which makes it a standby of the cluster in that folder.
set -euo pipefail

bin=$(pg_config --bindir)
cache=$1/postgres-$(pg_config --version | cut -d' ' -f2)-$2.tar
wal_segment_mib=$2
shift 2

as_owner=()
folder=$(mktemp -d /tmp/perdure-pg-XXXXXX)
server=

halt() {
  [[ -n $server ]] || return 0
  kill "-$1" "$server" 2>/dev/null || true
  wait "$server" || true
  server=
}
trap 'trap "" HUP INT PIPE TERM; halt QUIT; rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM

# The server refuses to run as root.
if ((EUID == 0)); then
  chown nobody "$folder"
  as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi
cd "$folder"

# Unpacking one small database takes a tenth of the time of initdb.
if [[ ! -f $cache ]]; then
  "${as_owner[@]}" "$bin/initdb" -D data -U perdure -A trust -E UTF8 --no-locale --no-sync \
    --wal-segsize="$wal_segment_mib" >/dev/null
  printf '%s\n' 'ALTER DATABASE template0 IS_TEMPLATE false' 'DROP DATABASE template0' \
    'DROP DATABASE postgres' |
    "${as_owner[@]}" "$bin/postgres" --single -F -D data template1 >/dev/null 2>&1
  tar -cf "$cache.$$" data
  mv "$cache.$$" "$cache"
else
  "${as_owner[@]}" tar -x <"$cache"
fi

start() {
  rm -f data/postmaster.pid
  "${as_owner[@]}" "$bin/postgres" -D data -k "$folder" -c listen_addresses= -c port=5432 \
    -c dynamic_shared_memory_type=mmap "$@" </dev/null >>log 2>&1 &
  server=$!
  until grep -qs '^ready' data/postmaster.pid; do
    kill -0 "$server" 2>/dev/null || { cat log >&2 && exit 1; }
    sleep 0.01
  done
}

while read -r command name; do
  case $command in
    start) start "$@" ;;
    stop) halt INT ;;
    crash) halt QUIT ;;
    create) "$bin/createdb" -h "$folder" -p 5432 -U perdure --maintenance-db=template1 "$name" ;;
    follow)
      rm -rf data
      "${as_owner[@]}" "$bin/pg_basebackup" -h "$name" -p 5432 -U perdure -D data \
        --write-recovery-conf --checkpoint=fast --no-sync --no-manifest
      ;;
    promote) "${as_owner[@]}" "$bin/pg_ctl" promote -D data --silent ;;
    *) exit 2 ;;
  esac
  echo "$folder"
done
