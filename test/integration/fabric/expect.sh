# shellcheck shell=bash
# Assertions for the scripts in this directory. Each script runs in its own temporary directory.
# shellcheck disable=SC2034
data=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../data/fabric
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory" || exit 1

# expect STATUS OUTPUT_PATTERN ERROR_PATTERN COMMAND...
expect() {
  local status=0
  "${@:4}" >out 2>err || status=$?
  # shellcheck disable=SC2053
  [[ $status == "$1" && $(<out) == $2 && $(<err) == $3 ]] && return
  printf 'FAILED: %s\nexpected: status %s, output %s, errors %s\ngot status %s:\n' "${*:4}" "$1" "$2" "$3" "$status"
  cat out err
  exit 1
}
