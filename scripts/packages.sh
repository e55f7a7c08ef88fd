# shellcheck shell=bash
# Installs those of the named Debian packages that are missing, as root or through sudo.
install_missing() {
  local missing=() as_root=() package
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not a Debian system; assuming that it has the equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  # Two commands side by side take turns, as apt would refuse the second.
  flock "${BASH_SOURCE[0]}" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    sh -c 'apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@"' sh "${missing[@]}" >&2
}
