# shellcheck shell=sh disable=SC2154
# Searching logs for $text. Each line of the answer starts with a word that says what it is.

# Letters of either case are those of the user's locale. 1 says that nothing matched, and 141 that enough has.
search() { LC_ALL=$own_locale grep -a -i -F "$@" </dev/null || case $? in 1 | 141) ;; *) echo "grep failed" >&2 ;; esac; }

say_written() {
  jobtui_refresh "$@"
  for path; do
    [ ! -s "$path" ] || printf 'written %s\n' "$path"
  done
}

list_matching() {
  jobtui_refresh "$@"
  for path; do
    shift
    [ ! -f "$path" ] || [ ! -s "$path" ] || set -- "$@" "$path"
  done
  [ $# = 0 ] || search -l -e "$text" -- "$@"
}

# A progress bar makes one huge line of many, with \r between them. The last piece that matches stands for it.
say_matches() {
  while IFS= read -r path; do
    printf 'log %s\n' "$path"
    search -n -e "$text" -- "$path" | tr -d '\000' | awk '
      NR <= ENVIRON["most"] + 0 {
        colon = index($0, ":")
        piece = split(substr($0, colon + 1), pieces, "\r")
        while (!(at = index(tolower(pieces[piece]), tolower(ENVIRON["text"]))) && piece > 1) piece--
        from = length(pieces[piece]) > 500 && at > 40 ? at - 40 : 1
        print "line", substr($0, 1, colon - 1), substr(pieces[piece], from, 500)
      }
      END { print "count", NR }'
  done
}
