# Sourced by checks that need something that a clone may lack.

# skipped WHAT REASON   says so now, and again at the end of .ci/run
skipped() { echo "SKIPPED $1: $2" | tee -a "${ORRERY_SKIPPED:-/dev/null}"; }

# at_hand PATH WHAT   succeeds if PATH is there, and otherwise says that WHAT was skipped
at_hand() {
  [ ! -e "$1" ] || return 0
  skipped "$2" "there is no $1"
  return 1
}
