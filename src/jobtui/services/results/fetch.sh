# shellcheck shell=sh
# Sends the files of a run that the other side lacks: one line `BYTES PACKING LISTING`, then a tar stream.
# Its first member, LISTING, has a line `STAMP PATH` for each of the others.
# stdin: such lines for the files that the other side has, an empty line, and the paths of logs outside the run.
# Given: tops, the folders to send, which start from the current one; most, the bytes past which it only tells their
# number on stderr; has_linked_files, where a file's time of change tells nothing.

tops=${tops-}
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
for top in $tops; do ! jobtui_exists "$PWD/$top" || present="$present $top"; done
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
} | awk -v now="$now" -v listing="$work/listing" '
  BEGIN { printf "" >listing }
  !NF { is_listing = 1; next }
  !is_listing { known[$0] = 1; next }
  !($0 in known) {
    split($1, stamp, ":")
    print (stamp[2] + 2 < now ? $1 : "-") substr($0, length($1) + 1) >listing
    files++
    bytes += 512 + 512 * int((stamp[1] + 511) / 512)
  }
  # Small files are mostly the padding of tar, which would fill the window of the connection.
  END { printf "%.0f %s %s\n", bytes, (files > 100 && bytes < files * 16384 ? "gzip" : "cat"), listing }' >"$work/heading"

read -r bytes packing _ <"$work/heading" || exit
[ "${most:-0}" = 0 ] || [ "$bytes" -le "$most" ] || { echo "$bytes" >&2 && exit 75; }
cat "$work/heading"
[ "$packing" = cat ] || packing='gzip -1'
{ printf '%s\0' "$work/listing" && cut -d ' ' -f 2- "$work/listing" | tr '\n' '\0' && cat "$work/names" 2>/dev/null; } |
  tar -chf - --null -T - | $packing
