#!/usr/bin/env bash
# Writes a small file of each format into this release's folder here. Once the release is out, its
# folder never changes: tests/tasks/kept_formats_test.cpp makes every later release read it.
#
# usage: write.sh BUILD_DIR
set -euo pipefail

build=$(readlink -f "$1")
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=${here%/tests/formats}
perdure=$build/bin/perdure
writer=$build/bin/format-writer
release=$("$perdure" --version | grep -oE '[0-9]+\.[0-9]+' | head -n 1)
if [[ -e $here/$release ]]; then
  echo "write.sh: tests/formats/$release exists; remove it first, unless that release is out" >&2
  exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/kept"
cd "$work"

"$writer" snapshots kept/unsigned.snap kept/signed.snap

# A trace has its executable's path, so that gets a neutral one in a mount namespace.
# shellcheck disable=SC2016
unshare --map-root-user --mount sh -ec 'exec <"$0"; mount -t tmpfs none /srv
  cat >/srv/orders; chmod +x /srv/orders; /srv/orders sqlite store.db traces' "$writer"
mv traces/* kept/trace
"$perdure" tasks export --store store.db 'done' >kept/history.jsonl
"$perdure" tasks export --store store.db waiting --snapshot --output sqlite.snap >/dev/null
# The last command to close the store has moved its write-ahead log into it.
[[ ! -e store.db-wal ]]
cp store.db kept/store.db

coproc keeper { "$root/tests/support/postgres_keeper.sh" "$build" 1 -F; }
printf '%s\n' start 'create kept' >&"${keeper[1]}"
for _ in 1 2; do read -r socket <&"${keeper[0]}"; done
url="postgresql:///kept?host=$socket&port=5432&user=perdure"
"$writer" postgres "$url"
"$perdure" tasks export --store "$url" waiting --snapshot --output postgres.snap >/dev/null
"$(pg_config --bindir)/pg_dump" --schema perdure --no-owner --no-privileges --inserts "$url" |
  grep -vE '^(--|\\(un)?restrict )' | cat -s >kept/store.sql

for snapshot in kept/*.snap ./*.snap; do lz4 -dc "$snapshot"; done >snapshots
if grep -rlF -e "$root" -e "$build" -e "$work" -e "$socket" kept snapshots; then
  echo "write.sh: those files have a path of this machine" >&2
  exit 1
fi
chmod -R u=rwX,go=rX kept
mv kept "$here/$release"
echo "Wrote tests/formats/$release."
