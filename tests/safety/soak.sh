#!/usr/bin/env bash
# Generates coroutine programs, builds them with both compilers at -O0 and -O2, moves each case to a
# new process at every suspension, and counts the outcomes. Fails if any is wrong or trapped, or if
# 1% of the hazard-free ones are refused.
#
# usage: soak.sh BUILD_DIR [FIRST_SEED [SEEDS]]
set -euo pipefail

build=$1
first=${2:-1}
seeds=${3:-20}
cases_per_seed=60
programs=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../programs
work=$build/soak
results=$work/results.tsv

mkdir -p "$work"
: >"$results"
for ((seed = first; seed < first + seeds; ++seed)); do
  for compiler in g++ clang++; do
    cmake -S "$programs" -B "$work/$compiler" -G Ninja --log-level=WARNING \
      -DCMAKE_CXX_COMPILER=$compiler -DCMAKE_PREFIX_PATH="$build/prefix" -DPROGRAMS_DIR="$work" \
      -DGENERATED_SEED="$seed" -DGENERATED_COUNT=$cases_per_seed >/dev/null
    cmake --build "$work/$compiler" --target generated-cases-O0 generated-cases-O2 \
      >"$work/build.log" || { cat "$work/build.log" && exit 1; }
  done
  (cd "$work" && "$build/bin/judge-cases" {GNU,Clang}/generated-cases-O{0,2}) |
    sed "s/^/$seed\t/" >>"$results"
  echo "seed $seed is done"
done

count() { cut -f2 "$results" | grep -cx "$1" || true; }
grep -P '^\d+\t(falsely refused|trapped|wrong)\t' "$results" || true
for outcome in right refused "falsely refused" trapped wrong; do
  printf '%-16s %6d\n' "$outcome" "$(count "$outcome")"
done
echo "Every case is listed in $results."
hazard_free=$(cut -f4 "$results" | grep -c '^safe')
(($(count wrong) + $(count trapped) == 0 && 100 * $(count "falsely refused") < hazard_free))
