#!/usr/bin/env bash
# Tries each way of installing, outside the checkout, in a path with spaces and as a user who is not root.
# Runs from the root, after build/ is built and packaged. FetchContent gets the last commit.
set -euo pipefail

scratch=$(mktemp -d "${TMPDIR:-/tmp}/eleventh install.XXXXXX")
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
as_user=(env --chdir="$scratch" HOME="$scratch")
[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups "${as_user[@]}")

# start COMMAND...: runs a server, and sets $url from its announcement.
start() {
  local announcement
  exec 3< <(exec "${as_user[@]}" "$@")
  server=$!
  read -r -t 60 announcement <&3
  url=${announcement##* }
}

stop() {
  kill "$server"
  wait "$server"
  server=
}

try_programs() {
  local bin=$1/bin program
  for program in loadgen conformance reference dev; do
    "${as_user[@]}" "$bin/eleventh-$program" --version
    "${as_user[@]}" "$bin/eleventh-$program" --help | grep -i example >/dev/null
  done
  start "$bin/eleventh-reference" serve --port 0 --pool-size 4
  "${as_user[@]}" "$bin/eleventh-loadgen" stall "$url/events" --expect-cap 4 --html report.html >/dev/null 2>&1
  stop
  "${as_user[@]}" "$bin/eleventh-conformance" --strict --rule 'HOOK-*' --rule 'POOL-*' -- \
    "$bin/eleventh-reference" adapter | tail -n 1
  "${as_user[@]}" "$bin/eleventh-conformance" --init python "$1 starter" >/dev/null
  "${as_user[@]}" "$bin/eleventh-conformance" --strict --rule 'HOOK-*' --cases 300 --json report.json -- \
    /usr/bin/python3 "$1 starter/starter.py" | tail -n 1
  "${as_user[@]}" "$bin/eleventh-conformance" --compare report.json | grep HOOK-1 >/dev/null
}

# try_library FOLDER CMAKE_ARG...
try_library() {
  local folder=$1
  shift
  "${as_user[@]}" cmake -S "my service" -B "$folder" "$@" >/dev/null
  "${as_user[@]}" cmake --build "$folder" --parallel "$(nproc)" >/dev/null
  start "$scratch/$folder/service" --server.port 0 --db.maximum_pool_size 7
  [ "$(curl --silent --fail --noproxy '*' "$url")" = 7 ]
  stop
}

cmake --install build --prefix "$scratch/my prefix" >/dev/null
dpkg-deb --extract build/eleventh_*.deb "$scratch/my package"
git clone --quiet --bare . "$scratch/my clone.git"
mkdir "$scratch/my service"
cp reference/tests/consumer/* "$scratch/my service"
[ "$(id -u)" != 0 ] || chown -R nobody "$scratch"

echo "== nothing is installed from fixtures/"
if grep -r --include=cmake_install.cmake "file(INSTALL .*\"$PWD/fixtures" build; then exit 1; fi

echo "== cmake --install"
try_programs "$scratch/my prefix"
try_library "from prefix" -DCMAKE_PREFIX_PATH="$scratch/my prefix"

echo "== the Debian package"
apt-get install --simulate --quiet=2 "$PWD"/build/eleventh_*.deb >/dev/null
try_programs "$scratch/my package/usr"
try_library "from package" -DCMAKE_PREFIX_PATH="$scratch/my package/usr"

echo "== FetchContent, with the packages of the programs and tests hidden"
try_library "from git" -DFETCH_FROM="$scratch/my clone.git" -DFETCH_TAG="$(git rev-parse HEAD)" \
  -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark,rapidcheck,CLI11}=ON -Wno-unused-cli
echo "All three work."
