# shellcheck shell=sh
# Prints what has changed in many files. Only a file that has changed costs a process.
# stdin: a line `FROM STAMP LAST PATH` for each file, where STAMP is what an earlier call said of it.
# It skips to LAST bytes before the file's end, unless that is 0.
# Given: mark, most (bytes in all), the function `matches`, which lists more files, and last (their LAST).

known=$(cat)
if stat -c %s / >/dev/null 2>&1; then
    set -- -c '%i:%s:%.9Y %n'
else
    set -- -f '%i:%z:%Fm %N'
fi
{
    printf '%s\n\n' "$known"
    {
        jobtui_files_in "$(printf '%s\n' "$known" | cut -d ' ' -f 4-)"
        matches
    } | tr '\n' '\0' | xargs -0 stat -L "$@" /dev/null
} | awk -v left="$most" -v last="$last" '
    !NF { is_listing = 1; next }
    !is_listing { path = substr($0, length($1 $2 $3) + 4); from[path] = $1; stamp[path] = $2; own[path] = $3; next }
    {
        path = substr($0, length($1) + 2)
        if (path == "/dev/null" || stamp[path] == $1 || seen[path]++) next
        split($1, now, ":"); split(stamp[path], before, ":")
        size = now[2] + 0
        at = now[1] "" == before[1] "" && size >= before[2] + 0 ? from[path] + 0 : 0
        reach = (path in own ? own[path] : last) + 0
        if (reach && size - at > reach) at = size - reach
        count = size - at < left ? size - at : left
        left -= count
        printf "%s %.0f %.0f %.0f %s\n", $1, size, at, count, path
    }' | while IFS= read -r line; do
    printf '%s%s\n' "$mark" "$line"
    line=${line#* }
    size=${line%% *} line=${line#* }
    at=${line%% *} line=${line#* }
    count=${line%% *} path=${line#* }
    if [ "$count" = 0 ] || [ ! -f "$path" ]; then
        continue
    elif [ "$at" = 0 ]; then
        head -c "$count" "$path"
    elif [ $((at + count)) = "$size" ]; then
        tail -c +$((at + 1)) "$path"
    else
        tail -c +$((at + 1)) "$path" | head -c "$count"
    fi
done
