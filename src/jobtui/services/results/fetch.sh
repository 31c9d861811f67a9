# shellcheck shell=sh
# Sends the files of a run that the other side lacks: one line `BYTES PACKING LISTING`, then a tar stream.
# Its first member, LISTING, has a line `STAMP PATH` for each of the others.
# stdin: such lines for the files that the other side has, whose paths start from a run's folder; a line `= ID PATH`
# for whatever only that submission or a later one may give; an empty line; and the paths of logs outside the run.
# Given: folders, a word ID:CREATED for each submission of the run; tops, what to send of each; most, the bytes past
# which it only tells their number on stderr; has_linked_files, where a file's time of change tells nothing.
# It works in the folder that holds the runs.

export LC_ALL=C
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP TERM PIPE
cat >"$work/request" || exit
if [ -n "${has_linked_files-}" ]; then gnu=%.9Y:%i bsd=%Fm:%i; else gnu=%.9Z bsd=%Fc; fi
if stat -c %s / >/dev/null 2>&1; then set -- -c "%s:$gnu %n"; else set -- -f "%z:$bsd %N"; fi
with_line_break='*
*'
now=$(date +%s)
present=
for folder in ${folders-}; do
  for top in ${tops-}; do ! jobtui_exists "$PWD/${folder%:*}/$top" || present="$present ${folder%:*}/$top"; done
done
# shellcheck disable=SC2086
[ -z "$present" ] || jobtui_refresh_below $present

# A file that changed just now could change again and keep its stamp, so it gets none.
# shellcheck disable=SC2086
{
  sed '/^$/,$d' "$work/request" && echo
  [ -z "$present" ] || find $present -type f \( -path "$with_line_break" -exec sh -c 'printf "%s\0" "$@" >>"$0"' \
    "$work/names" {} + -o -exec stat "$@" {} + \) || [ $? = 1 ] || echo "find failed" >&2
  elsewhere=$(jobtui_files_in "$(sed -n '/^$/,$p' "$work/request")")
  [ -z "$elsewhere" ] || printf '%s\n' "$elsewhere" | tr '\n' '\0' | xargs -0 stat -L "$@"
} | awk -v now="$now" -v listing="$work/listing" -v folders="${folders-}" '
  function send(line, path,   stamp) {
    if ((substr(line, 1, index(line, " ")) path) in known) return
    split(line, stamp, /[: ]/)
    print (stamp[2] + 2 < now ? line : "-" substr(line, index(line, " "))) >listing
    files++
    bytes += 512 + 512 * int((stamp[1] + 511) / 512)
  }
  function holder_of(path) {
    while (!(path in holder)) if (!sub(/\/[^\/]*$/, "", path)) return 1
    return holder[path]
  }
  BEGIN {
    printf "" >listing
    count = split(folders, words, " ")
    for (n = 1; n <= count; n++) { split(words[n], pair, ":"); turn[pair[1]] = n; created[n] = pair[2] + 0 }
  }
  !NF { is_listing = 1; next }
  !is_listing && $1 == "=" { holder[$3] = turn[$2]; next }
  !is_listing { known[$0] = 1; next }
  {
    path = id = substr($0, length($1) + 2)
    sub(/\/.*/, "", id)
    if (id != "") path = substr(path, length(id) + 2)
    if (count < 2 || id == "") { send($0, path); next }
    # A later submission began with copies of the other outputs, which keep their sizes and at least whole seconds.
    split($1, stamp, ":")
    is_copy = (path, stamp[1], stamp[2]) in versions || (stamp[2] + 0 < created[turn[id]] && time[path] > created[turn[id]])
    versions[path, stamp[1], stamp[2]]; versions[path, stamp[1], int(stamp[2]) ".000000000"]
    if (turn[id] < holder_of(path) || (turn[id] > holder_of(path) && is_copy)) next
    newest[path] = $0; time[path] = stamp[2] + 0
  }
  END { for (path in newest) send(newest[path], path) }
  # Small files are mostly the padding of tar, which would fill the window of the connection.
  END { printf "%.0f %s %s\n", bytes, (files > 100 && bytes < files * 16384 ? "gzip" : "cat"), listing }' >"$work/heading"

read -r bytes packing _ <"$work/heading" || exit
[ "${most:-0}" = 0 ] || [ "$bytes" -le "$most" ] || { echo "$bytes" >&2 && exit 75; }
cat "$work/heading"
[ "$packing" = cat ] || packing='gzip -1'
{ printf '%s\0' "$work/listing" && cut -d ' ' -f 2- "$work/listing" | tr '\n' '\0' && cat "$work/names" 2>/dev/null; } |
  tar -chf - --null -T - | $packing
