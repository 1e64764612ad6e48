#!/usr/bin/env bash
# usage: tidy.sh BUILD_DIR FILES...
# Runs clang-tidy on the translation units that hold FILES, quietly unless it finds something.
# Version 22 skips system headers, which makes it three times as fast here as earlier ones.
set -euo pipefail

export build=$1
shift
cmake -DBUILD_DIR="$build" -P "$(dirname "$0")/TidyDatabase.cmake"

tidy() {
  local findings
  # The two warnings come from Catch2's and libstdc++'s own headers.
  findings=$(clang-tidy-22 -p "$build/tidy" --quiet --extra-arg=-Wno-c2y-extensions \
    --extra-arg=-Wno-deprecated-declarations "$1" 2>&1) || { echo "$findings" && return 1; }
}
export -f tidy

mapfile -t unity_files < <(find "$build" -name 'unity_*.cxx')
for file; do
  grep -lF "/${file#./}\"" /dev/null "${unity_files[@]}" || echo "$file"
done | sort -u | xargs -P "$(nproc)" -I {} bash -c 'tidy "$@"' tidy {}
