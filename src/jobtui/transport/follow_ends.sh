# shellcheck shell=sh
# Prints the ends of many files with a few processes in all, between two listings that tell which have held still.
# stdin: a path a line. Given: mark, and last (the bytes of each).

paths=$(cat)
each() { printf '%s\n' "$paths" | tr '\n' '\0' | LC_ALL=C xargs -0 "$@" 2>/dev/null; }
stamps() {
    if stat -c %s / >/dev/null 2>&1; then each stat -L -c '%i:%s:%.9Y %n'; else each stat -L -f '%i:%z:%Fm %N'; fi
}
before=$(stamps)
paths=$(printf '%s\n' "$before" | grep -v '^[0-9]*:0:' | cut -d ' ' -f 2-) # a pipe or a device has no size
printf '%s\n%s' "$before" "${mark:?}"
each tail -c "${last:?}" /dev/null
printf '%s' "$mark"
stamps
