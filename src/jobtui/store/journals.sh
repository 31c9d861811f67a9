# shellcheck shell=sh
# Prints what has been appended to the journals of some runs, from the folder that holds them.
# stdin: a line `OFFSET PATH` for each file that has been read before.
# Given: mark, ids, and of those the ones that are `optional`, which are read only as far as `room` bytes go.
# Each run's frame has the size of all its files; each file's frame has its new bytes.

{
    cat
    echo
    for id in ${ids:?}; do
        jobtui_refresh "./$id/journal"
        for file in "$id"/ids "$id"/claimed "$id"/cancelled "$id"/accounted "$id"/cleaned "$id"/has-secrets \
            "$id"/journal/*.jsonl "$id"/journal/*.log "$id"/journal/*.tasks "$id"/journal/*.remarks; do
            [ -f "$file" ] && printf '%s\0' "$file"
        done
    done | xargs -0 wc -c /dev/null
} | awk -v optional=" ${optional:-} " -v room="${room:-0}" '
    !NF { is_listing = 1; next }
    { path = $0; sub(/^ *[0-9]+ /, "", path) }
    !is_listing { offset[path] = $1; next }
    path ~ /^[^\/]+\// { id = path; sub(/\/.*/, "", id); ids[++n] = id; paths[n] = path; sizes[n] = $1; total[id] += $1 }
    END {
        for (i = 1; i <= n; i++) {
            id = ids[i]
            if (id != ids[i - 1]) {
                is_optional = index(optional, " " id " ")
                is_left = is_optional && total[id] > room + 0
                if (is_optional && !is_left) room -= total[id]
                printf "0 0 %s %.0f %s\n", is_left ? "left" : "size", total[id], id
            }
            count = sizes[i] - offset[paths[i]]
            if (!is_left && (count > 0 || paths[i] !~ /\/(ids$|journal\/)/))
                printf "%.0f %.0f file %s\n", offset[paths[i]], count, paths[i]
        }
    }' | while read -r at count heading; do
    printf '%s%s\n' "${mark:?}" "$heading"
    if [ "$count" -le 0 ]; then
        continue
    elif [ "$at" = 0 ]; then
        head -c "$count" "${heading#file }"
    else
        tail -c +$((at + 1)) "${heading#file }" | head -c "$count"
    fi
done
