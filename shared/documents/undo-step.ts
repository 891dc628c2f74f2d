/**
 * `undo_step DIRECTORY MIRROR CALLER` runs the first intact copy of a step's undo.sh, and prints its output.
 * The mirror in /run comes first, because it is the less likely to be damaged. Returns 0 unless the result is `dirty`.
 */
export const UNDO_STEP_FUNCTION = `undo_step() {
  for copy in "$2" "$1"; do
    [ -f "$copy/undo.sh" ] || continue
    if [ -f "$copy/undo.sha256" ]; then
      { [ "$(sha256sum <"$copy/undo.sh")" = "$(cat "$copy/undo.sha256")  -" ]; } 2>/dev/null || continue
    fi
    output=$(sh "$copy/undo.sh" "$3" '' "$1" </dev/null 2>/dev/null)
    case $output in
      'squall clean '* | 'squall untouched '*) printf '%s\\n' "$output"; return 0 ;;
      'squall dirty '*) printf '%s\\n' "$output"; return 1 ;;
    esac
  done
  # A watchdog undoes from its private copy, and leaves only the marker.
  if [ -e "$2/clean" ] || [ -e "$1/clean" ]; then
    echo "squall clean $(grep -ahosE '^(agent|watchdog|backstop|revert|reboot)' "$2/state" "$1/state" | head -n 1 | grep . || echo revert)"
    return 0
  fi
  echo "squall dirty - unknown: neither $1 nor $2 has a working undo.sh"
  return 1
}`;
