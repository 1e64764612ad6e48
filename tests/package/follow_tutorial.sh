#!/usr/bin/env bash
# usage: follow_tutorial.sh ROUTE...
# Takes the files and commands from the tutorial's named blocks, in the home that as_new_user.sh has
# made. A route is find_package, FetchContent or add_subdirectory.
set -euo pipefail

log=$HOME/log
finish() {
  local status=$?
  for job in $(jobs -p); do kill -KILL "$job" 2>/dev/null || true; done
  ((status == 0)) || cat "$log"
}
trap finish EXIT
fail() { echo "FAILED: $*" >>"$log" && exit 1; }

# block LANGUAGE NAME
block() { sed -n "/^\`\`\`$1 $2\$/,/^\`\`\`\$/p" "$HOME/tutorial.md" | sed '1d;$d' | grep ''; }

enter() {
  local commands
  commands=$(block sh "$1")
  eval "$commands" >>"$log" 2>&1
}

# Whether each line that the page shows for those commands has appeared.
appeared() {
  local lines line
  lines=$(block text "$1") || fail "the page shows no output for $1"
  while read -r line; do grep -qF -- "$line" "$log" || return 1; done <<<"$lines"
}

# await NAME [COMMAND...], which is repeated meanwhile.
await() {
  local deadline=$((SECONDS + 60))
  until appeared "$1"; do
    ((SECONDS < deadline)) || fail "the output of $1 is not what the page shows"
    sleep 0.05
    "${@:2}"
  done
}

write_project() {
  local lines
  case $1 in
    find_package) lines='find_package(perdure REQUIRED)' ;;
    FetchContent) lines=$(block cmake "$1" | sed "s|/path/to/perdure|$HOME/perdure.git|") ;;
    add_subdirectory)
      lines=$(block cmake "$1")
      if [[ -d build/_deps/perdure-src ]]; then
        # With the same folders as FetchContent had, the library is not compiled a second time.
        lines=${lines/(perdure)/(build/_deps/perdure-src _deps/perdure-build)}
      else
        git clone -q "$HOME/perdure.git" perdure
      fi
      ;;
    *) fail "there is no route $1" ;;
  esac
  local page
  page=$(block cmake CMakeLists.txt)
  echo "${page/'find_package(perdure REQUIRED)'/$lines}" >CMakeLists.txt
  page=$(block cpp main.cpp)
  echo "$page" >main.cpp
}

# Each library that perdure had CMake find must come with one of the packages in $1.
check_packages() {
  local library owner brought
  # shellcheck disable=SC2086
  brought=$1$'\n'$(dpkg-query -W -f '${Depends}\n' $1 | tr -s ' ,' '\n')
  for library in $(ninja -C build -t commands signup | tail -n 1 | grep -oE '/usr/lib/[^ ,]+'); do
    owner=$(dpkg-query -S "$library" | cut -d : -f 1)
    grep -qwF -- "$owner" <<<"$brought" || fail "the link needs $owner, which is not asked for"
  done
}

check_build() {
  if [[ $1 == find_package ]]; then
    grep -q "^perdure_DIR:PATH=$HOME/prefix/" build/CMakeCache.txt || fail "found another perdure"
    check_packages "$(dpkg-deb -f ~/perdure.deb Depends | grep -oE '[a-z0-9.+-]+-dev')"
  else
    check_packages "$(block text packages)"
    cmake --install build --prefix installed >>"$log"
    [[ ! -e installed ]] || fail "perdure's files were installed with the user's"
  fi
}

use_service() {
  enter start
  await start
  await show enter show
  enter resume
  await resume
  enter replay
  await replay
  wait $! || fail "the service did not stop cleanly"
  enter traces
  await traces
  [[ $(grep -c '^mail to' "$log") == 2 ]] || fail "a mail was sent twice"

  sed 's/"ask"/"other"/' user-1.jsonl >other.jsonl
  if build/signup other.jsonl >>"$log"; then fail "the code follows a history that is not its own"; fi
  grep -q 'step .other.*step .ask' "$log" || fail "the divergence does not show both sides"
}

((EUID != 0)) || fail "this is root"
export CMAKE_TOOLCHAIN_FILE=$HOME/no-cuda.cmake CXXFLAGS='-Wall -Wextra -Werror'
echo 'set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)' >"$CMAKE_TOOLCHAIN_FILE"
mkdir signup
cd signup
for route; do
  : >"$log"
  rm -rf signup.db* traces build/{CMakeCache.txt,CMakeFiles,signup}
  # The package is optimized, so its user may as well be. Optimizing the library takes minutes.
  if [[ $route == find_package ]]; then export CMAKE_BUILD_TYPE=Release; else unset CMAKE_BUILD_TYPE; fi
  write_project "$route"
  enter build
  check_build "$route"
  use_service
  echo "$route with $CXX: the service was snapshotted, killed, resumed and replayed"
done
