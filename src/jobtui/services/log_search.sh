# shellcheck shell=sh disable=SC2154
# Searching logs for $text. Each line of the answer starts with a word that says what it is.

say_written() {
  for path; do
    [ ! -s "$path" ] || printf 'written %s\n' "$path"
  done
}

list_matching() {
  grep -l -s -a -i -F -D skip -e "$text" -- "$@" </dev/null
}

# A progress bar makes one huge line of many, with \r between them. The last piece that matches stands for it.
say_matches() {
  while IFS= read -r path; do
    printf 'log %s\n' "$path"
    grep -n -a -i -F -e "$text" -- "$path" </dev/null | tr -d '\000' | LC_ALL=C awk '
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
