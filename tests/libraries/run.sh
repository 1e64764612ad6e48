#!/usr/bin/env bash
# Builds the programs of this folder on an installed perdure, moves each to a new process at every
# yield, and counts the outcomes. Fails if any is trapped, crashed or wrong, or if 1% of the
# hazard-free runs are refused. A second run builds only what has changed.
#
# usage: run.sh PREFIX WORK_DIR [COMPILER...]      by default g++ and clang++
#   LEVELS="O0 O2"    the optimization levels, by default O2
#   ONLY="gmp lua_"   only the programs whose names start with one of these
set -euo pipefail

if (($# < 2)); then
  echo "usage: run.sh PREFIX WORK_DIR [COMPILER...]" >&2
  exit 2
fi
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
prefix=$(realpath "$1")
work=$(realpath -m "$2")
compilers=("${@:3}")
((${#compilers[@]})) || compilers=(g++ clang++)
read -ra levels <<<"${LEVELS:-O2}"
read -ra only <<<"${ONLY:-}"
results=$work/results.tsv

mapfile -t packages <"$here/packages.txt"
"$here/../../dev" install "${packages[@]}"

mkdir -p "$work"
cd "$work"
executables=()
for compiler in "${compilers[@]}"; do
  for level in "${levels[@]}"; do
    build=$(basename "$compiler")-$level
    cmake -S "$here" -B "$build" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER="$compiler" \
      -DCMAKE_CXX_FLAGS="-$level" -Dperdure_ROOT="$prefix" -Uperdure_DIR \
      -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$work/$build/bin" >/dev/null
    cmake --build "$build"
    executables+=("$build"/bin/*)
  done
done

# A status of 1 only says that a line has a bad outcome.
for executable in "${executables[@]}"; do
  "$executable" "${only[@]}" || (($? == 1))
done >"$results"

awk -F '\t' -v results="$results" '
  BEGIN { kinds = split("right,refused,falsely refused,trapped,crashed,wrong,broken", kind, ",") }
  $1 != "right" && $1 != "refused" { print }
  {
    build = $2
    sub("/.*", "", build)
    if (!(build in runs)) row[++rows] = build
    ++runs[build]; ++count[build, $1]; ++count["all", $1]
    hazard_free += $4 == "hazard-free"
  }
  END {
    row[++rows] = "all"
    printf "\n%-14s", ""
    for (k = 1; k <= kinds; ++k) printf "  %s", kind[k]
    for (r = 1; r <= rows; ++r) {
      printf "\n%-14s", row[r]
      for (k = 1; k <= kinds; ++k) printf "  %" length(kind[k]) "d", count[row[r], kind[k]]
    }
    refusals = count["all", "falsely refused"]
    printf "\n\n%d of %d hazard-free runs were refused. Every run is listed in %s.\n",
      refusals, hazard_free, results
    exit NR == 0 || count["all", "right"] + count["all", "refused"] + refusals < NR ||
      (refusals > 0 && 100 * refusals >= hazard_free)
  }' "$results"
