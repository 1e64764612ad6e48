#!/usr/bin/env bash
# usage: tidy.sh BUILD_DIR FILE
# Runs clang-tidy on one file, quietly unless it finds something.
set -euo pipefail

if ! findings=$(clang-tidy -p "$1" --quiet "$2" 2>&1); then
  echo "$findings"
  exit 1
fi
