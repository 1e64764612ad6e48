#!/usr/bin/env bash
# Runs the README's two commands on a copy of the checkout, in a minimal root of a Debian release.
# The root is made on the first run. It is kept, with its packages and its build, for the next.
#
# usage: in_debian.sh RELEASE ROOT [CTEST_ARGUMENT...]
set -euo pipefail

release=$1
root=$(readlink -m "$2")
shift 2
checkout=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")

as_root=()
((EUID == 0)) || as_root=(sudo "--preserve-env=http_proxy")
# No mount and no process outlives a command that runs so, however it ends.
isolated=("${as_root[@]}" unshare --mount --pid --fork --kill-child --mount-proc)

if [[ ! -f $root/etc/perdure-root ]]; then
  # The mirror that this system uses, or else debootstrap's own.
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  echo "dev: making a Debian $release root in $root"
  "${isolated[@]}" debootstrap --variant=minbase "$release" "$root" ${mirror:+"$mirror"}
  # Packages must not start their servers.
  printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install /dev/stdin "$root/usr/sbin/policy-rc.d"
  "${as_root[@]}" touch "$root/etc/perdure-root"
fi
"${as_root[@]}" cp --dereference /etc/hosts /etc/resolv.conf "$root/etc"

# The files keep their times, so the build does only what has changed.
"${as_root[@]}" mkdir -p "$root/src"
"${as_root[@]}" find "$root/src" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
  tar -c -C "$checkout" --null --ignore-failed-read --files-from - |
  "${as_root[@]}" tar -x -C "$root/src" --no-same-owner

# After a chroot, tests could not make the user namespaces in which they fill a small disk.
# shellcheck disable=SC2016
"${isolated[@]}" sh -ec '
  mount --bind "$0" "$0"
  mount -t proc proc "$0/proc"
  mount --rbind /dev "$0/dev"
  mount --rbind /sys "$0/sys"
  cd "$0"
  pivot_root . mnt
  umount --lazy /mnt
  "$@"' "$root" \
  env -i --chdir=/src HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin \
  ${http_proxy:+"http_proxy=$http_proxy"} "CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-}" \
  sh -c './dev demo && ./dev test "$@"' sh "$@"
echo "dev: the demo and the tests pass on Debian $release"
