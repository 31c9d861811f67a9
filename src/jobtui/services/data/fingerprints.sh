# shellcheck shell=sh
# The fingerprints of a run's inputs. It needs fresh.sh, and a function `matches` that calls `seek` for each pattern.
# Every submit waits for this, so it looks at only so many files, and reads only the small ones.

most_files=5000 most_read=1000 most_bytes=16777216

briefly() { if command -v timeout >/dev/null; then timeout 5 "$@"; else "$@"; fi; }
for_each_line() { tr '\n' '\0' | briefly xargs -0 "$@"; }

# seek NUMBER PATH...
seek() {
  number=$1
  shift
  jobtui_refresh "$@"
  for path; do
    if [ -f "$path" ]; then printf 'file %s %s\n' "$number" "$path"
    elif [ -d "$path" ]; then printf 'folder %s %s\n' "$number" "$path"
    fi
  done
}

# After the matches come `stat SIZE INODE MODIFIED CHANGED PATH`, `sum DIGEST PATH`, and `all COUNT` if none was left out.
# shellcheck disable=SC2016
fingerprints() (
  export LC_ALL=C
  date '+time %s'
  found=$(matches)
  printf '%s\n' "$found"
  folders=$(printf '%s\n' "$found" | sed -n 's/^folder [0-9]* //p')
  names=$({
    printf '%s\n' "$found" | sed -n 's/^file [0-9]* //p'
    { [ -z "$folders" ] || printf '%s\n' "$folders" | for_each_line sh -c 'find -L "$@" -type f' sh; } && echo all
  } | head -n $most_files)
  files=$(printf '%s\n' "$names" | grep '^/' | while IFS= read -r file; do true <"$file"; printf '%s\n' "$file"; done)
  printf '%s\n' "$names" | awk '{ last = $0 } END { if (last == "all") print "all", NR - 1 }'
  [ -n "$files" ] || exit 0
  if stat -c %s / >/dev/null; then set -- -c 'stat %s %i %.9Y %.9Z %n'; else set -- -f 'stat %z %i %Fm %Fc %N'; fi
  listed=$(printf '%s\n' "$files" | for_each_line stat -L "$@")
  printf '%s\n' "$listed"
  if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
  printf '%s\n' "$listed" | sort -k2,2n | awk -v files=$most_read -v bytes=$most_bytes '
    NR <= files && (bytes -= $2) >= 0 && sub(/^stat [^ ]+ [^ ]+ [^ ]+ [^ ]+ /, "")' |
    for_each_line "$@" /dev/null | sed -n 's/^\([0-9a-f]\{24\}\)[0-9a-f]* ./sum \1 /p'
) 2>/dev/null
