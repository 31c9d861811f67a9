# shellcheck shell=sh
# Prints the ends of many files with a few processes in all, between two listings that tell which have held still.
# stdin: a path a line. Given: mark, and last (the bytes of each).

paths=$(jobtui_files_in "$(cat)")
[ -n "$paths" ] || exit 0
each() { printf '%s\n' "$paths" | tr '\n' '\0' | xargs -0 "$@"; }
stamps() {
    if stat -c %s / >/dev/null 2>&1; then each stat -L -c '%i:%s:%.9Y %n'; else each stat -L -f '%i:%z:%Fm %N'; fi
}
before=$(stamps)
paths=$(printf '%s\n' "$before" | grep -v '^[0-9]*:0:' | cut -d ' ' -f 2-)
printf '%s\n%s' "$before" "${mark:?}"
[ -z "$paths" ] || each tail -c "${last:?}" /dev/null
printf '%s' "$mark"
[ -z "$paths" ] || stamps || :
