/**
 * What undo.sh needs for a container. `$held` has bind mounts of its network namespace and of the files that a fault
 * uses, so both can be reached after the container has gone. It is removed only when nothing is left to undo.
 */
export const HOLD_FUNCTIONS = `is_released() { [ -n "$held" ] && [ "$boot" = "$injected_in" ] && [ ! -d "$held" ]; }
in_scope() {
  if [ -z "$held" ]; then "$@"
  elif [ "$boot" = "$injected_in" ]; then nsenter "--net=$held/net" "$@"
  else unshare --net "$@"
  fi
}

# A reboot drops the mounts. Arguments: the mount, the file's volume if that can leave the node, and where the file may be.
hold() {
  pin=$1 volume=$2
  shift 2
  mountpoint -q "$pin" && return
  [ -z "$volume" ] || mountpoint -q "$volume" || return
  for source; do
    [ "$(realpath -e "$source")" = "$source" ] || continue
    if [ -d "$source" ]; then mkdir -p "$pin"; else true >"$pin"; fi
    mount --bind "$source" "$pin"
    return
  done
  # The container's files went with it, so the undo finds an empty folder.
  mkdir -p "$pin" && mount --bind "$pin" "$pin"
}
hold_again() {
  [ "$boot" != "$injected_in" ] && [ -e "$folder/holds" ] && ! has_marker clean || return 0
  # shellcheck source=/dev/null
  { mkdir -p "$held" && . "$folder/holds"; } 2>/dev/null
}
release() {
  [ -d "$held" ] || return 0
  for pin in "$held"/*; do umount -l "$pin"; rmdir "$pin" || rm -f "$pin"; done 2>/dev/null
  rmdir "$held" 2>/dev/null
}`;
