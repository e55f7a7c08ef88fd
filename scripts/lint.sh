#!/usr/bin/env bash
# Lints the given files and folders, or the whole tree. Runs from the root, after build-lint/ is configured.
set -uo pipefail

mapfile -t everything < <(git ls-files --cached --others --exclude-standard -- "$@")
status=0

# check PATTERN EXCEPT COMMAND...: runs COMMAND on the files whose path matches PATTERN and not EXCEPT.
check() {
  local pattern=$1 except=$2
  shift 2
  printf '%s\n' "${everything[@]}" | { grep -E "$pattern" | grep -vE "$except" || true; } |
    xargs --no-run-if-empty --delimiter='\n' "$@" || status=1
}

check '\.(h|cpp)$' '^$' clang-format-22 --dry-run --Werror
check '\.sh$|^run$|^\.ci/run$' '^$' shellcheck --external-sources
check '\.py$' '^$' /usr/bin/python3 -m flake8
export MYPYPATH=conformance/kits/python  # The adapters of real frameworks import it.
# Each folder is a program of its own, so module names may repeat between them.
while read -r folder; do
  check "^$folder/[^/]*\\.py$" '(^|/)tests/|_test\.py$' \
    /usr/bin/python3 -m mypy --strict --ignore-missing-imports --no-error-summary --cache-dir=build-lint/mypy
done < <(printf '%s\n' "${everything[@]}" | grep '\.py$' | xargs -r dirname | sort -u)
printf '%s\n' "${everything[@]}" | /usr/bin/python3 scripts/tidy.py build-lint || status=1

exit $status
