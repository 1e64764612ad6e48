#!/usr/bin/env bash
# usage: orders.sh BIN_DIR
# Runs the order service, killing it in the middle of its work, and checks its partners' ledger.
set -euo pipefail

bin=$1
work=$(dirname "$bin")/demo-orders
rm -rf "$work"
tasks() { "$bin/perdure" tasks "$@" --store "$work/orders.db"; }
indent() { sed 's/^/   /'; }

# Kills the service once it has made $1 requests, and $2 more seconds have passed.
run_and_kill() {
  local output requests
  exec {output}< <(exec "$bin/orders" "$work" 8)
  local pid=$!
  for ((requests = 0; requests < $1; ++requests)); do read -r -t 60 _ <&"$output"; done
  sleep "$2"
  kill -9 "$pid"
  wait "$pid" || true
  exec {output}<&-
  echo "   process $pid: kill -9 with $(wc -l <"$work/ledger.txt") of 16 requests made"
}

echo
echo "1. Eight orders, in a service that is killed three times"
run_and_kill 3 0
run_and_kill 4 0
run_and_kill 5 0.5

echo
echo "2. With no service running: where one order is, and two decisions"
tasks show order-3 | indent
tasks signal order-3 approved true | indent
tasks signal order-7 approved false | indent

echo
echo "3. The service again"
"$bin/orders" "$work" 8 | indent
actions=$(cut -d ' ' -f 2 "$work/ledger.txt" | sort | uniq -c | xargs)
echo "   the ledger has: $actions"
[[ $actions == "8 charge 1 refund 7 ship" ]]

echo
echo "4. The steps, from the traces of all four processes"
"$bin/perdure" trace steps "$work/traces" | indent

echo
echo "The store, the ledger and the traces are in $work."
