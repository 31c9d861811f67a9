# shellcheck shell=sh
# Putting a version of data on the shelf. It needs fresh.sh, files.sh and shelf.sh. Beside what shelf.sh names, an item has:
#   list      each file's digest              stamp      each file's size and time, as it was sealed
#   named.*   a mark for the folder's name    turn       a link that names the sending which is under way
#   incoming.TOKEN/   one sending's own content/, list, and pieces/ of large files. Later sendings only read it.
# A sender whose link has gone dead may stay for hours, so none holds the lock while it waits for bytes. The turn only
# saves a second sending, and passes on when nothing arrives.

try_again=75
patience=${jobtui_patience:-20} # seconds in which nothing arrives

# listing FOLDER: a line `SIZE TIME PATH` for each entry of its content.
listing() (
  cd "$1" && export LC_ALL=C || exit
  jobtui_become_lister content -name __pycache__ -prune -o -name '*' 2>/dev/null |
    awk '{ facts = /^d/ ? "- -" : $2 " " $4; if (sub(/^[^ ]+ [0-9]+ [0-9]+ [^ ]+ [^ ]+ /, "")) print facts, $0 }' | sort
)

# is_sound ITEM: nothing of it has been purged or edited.
is_sound() {
  jobtui_exists "$1/ready" && jobtui_exists "$1/stamp" && [ "$(listing "$1" | cksum)" = "$(cksum <"$1/stamp")" ]
}

sha256() { if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi; }

# begin ITEM RUN-FOLDER RUN-ID TOKEN. The link among its users keeps `clean` away, for as long as it is new.
begin() {
  item=$1 user=$1/users/$3 token=$4 own=$1/incoming.$4
  umask 077
  jobtui_note_user "$@" || exit
  (while sleep 2 >/dev/null 2>&1 && touch -ch "$user" 2>/dev/null; do echo || exit; done) & # a sign of life
  pulse=$!
  trap 'status=$?; kill -9 $pulse 2>/dev/null; [ $status = 0 ] || give_up' EXIT
  trap 'exit 1' HUP TERM PIPE
}

give_up() { if holds_turn || [ ! -L "$item/turn" ]; then rm -f "$item/turn" "$user"; fi; }
holds_turn() { [ "$(readlink "$item/turn")" = "$token" ]; }

# A token starts with its run's id, and no run waits for its own earlier try.
await_turn() {
  arrived='' silence=0
  until ln -s "$token" "$item/turn" 2>/dev/null; do
    holder=$(readlink "$item/turn")
    latest=$(du -sk "$item/incoming.$holder" 2>/dev/null | cut -f1)
    [ "$latest" = "$arrived" ] || arrived=$latest silence=0
    if [ "${holder%.*}" = "${token%.*}" ] || [ $((silence += 1)) -gt "$patience" ]; then
      ln -sfn "$token" "$item/turn"
      return
    fi
    echo "waiting ${arrived:-0}"
    sleep 1
  done
}

# survey NAME-KEY MARK: what the shelf has of this version and of the last few others, in parts that start with MARK.
survey() {
  await_turn || exit
  ! jobtui_exists "$item/lock" || jobtui_with_lock "$item" true 2>/dev/null
  if is_sound "$item"; then
    rm -f "$item/turn"
    found="${2}whole"
  else
    mkdir -p "$own" && : >"$item/named.$1" || exit
    found=$(cd "${item%/*}" && for other in "${item##*/}" $(other_items "$1"); do describe "$other" "$2"; done 2>/dev/null)
  fi
  kill -9 "$pulse"
  printf '%s\n' "$found"
}

# Those of a folder of the same name, else the last one of any.
# shellcheck disable=SC2012
other_items() {
  ls -t data-*/named."$1" | cut -d/ -f1 | grep -vxF "${item##*/}" | head -n 3 | grep . ||
    ls -t data-*/ready | cut -d/ -f1 | grep -vxF "${item##*/}" | head -n 1
} 2>/dev/null

describe() {
  if jobtui_exists "$1/stamp"; then
    echo "${2}list $1" && cat "$1/list"
    is_sound "$1" || { echo "${2}only $1" && listing "$1" | LC_ALL=C comm -12 - "$1/stamp"; }
  fi
  for incoming in "$1"/incoming.*; do
    jobtui_exists "$incoming/list" || continue
    echo "${2}list $incoming" && cat "$incoming/list"
    echo "${2}only $incoming" && listing "$incoming"
    if sha256 </dev/null >/dev/null; then echo "${2}pieces $incoming" && (cd "$incoming/pieces" && wc -c -- *); fi
  done
}

# receive: stdin is an archive with the new files, and last a plan that calls the functions below.
receive() {
  (mkdir -p "$own" && cd "$own" && umask 022 && tar -xmf - && [ -e whole ] || exit
  # shellcheck disable=SC1091
  . ./plan && listing . >stamp && jobtui_with_lock "$item" publish) || {
    status=$?
    is_sound "$item" || exit $status # another sending may have ended first
  }
  ! holds_turn || rm -f "$item/turn"
  jobtui_remove "$item"/incoming.* "$item"/replaced.* 2>/dev/null || :
}

# Jobs may be reading what a purge has left, so that stays until its successor is complete.
publish() {
  ! is_sound "$item" && cd "$item" || return 0
  rm -f ready content.tar && { [ ! -e content ] || mv content "replaced.$token"; } &&
    mv "$own/list" "$own/about" "$own/stamp" "$own/content" . && jobtui_seal "$item"
}

# lend FOLDER NAMES: the files that another folder of the shelf has under the same names.
lend() (
  cd "../../$1" || exit
  xargs -0 cp -Pl --parents -t "$own" <"$own/$2" 2>/dev/null || tar --null -T "$own/$2" -cf - | tar -xmf - -C "$own"
)

# borrow PATH-ON-THE-SHELF NAME
borrow() { ln "../../$1" "$2" 2>/dev/null || cp -p "../../$1" "$2"; }

# place PIECE NAME. The piece stays if it can, for a later sending.
place() { ln "$1" "$2" 2>/dev/null || mv "$1" "$2"; }

# assemble NAME MODE DIGEST LENGTH PIECE-ON-THE-SHELF...
assemble() (
  name=$1 mode=$2 digest=$3
  shift 3
  while [ $# != 0 ]; do head -c "$1" "../../$2" && shift 2 || exit; done >joined
  case $(sha256 <joined) in
    "$digest"*) chmod "$mode" joined && mv joined "$name" ;;
    *) rm -f joined ../../data-*/incoming.*/pieces/"$digest"-* && exit $try_again ;;
  esac
)

# expect ENTRIES BYTES
expect() {
  [ "$(listing . | awk '{ bytes += $1 } END { printf "%d %.0f", NR, bytes }')" = "$1 $2" ] || exit $try_again
}
