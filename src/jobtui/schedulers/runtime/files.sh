# shellcheck shell=sh
# Listing, copying and packing files with the tools that a node has, and the awk that reads a listing.

jobtui_lister='' jobtui_copy_options=''

# GNU's tools are the quickest, and its cp can keep times without also asking a file server to keep ACLs.
jobtui_know_tools() {
  [ -z "$jobtui_lister" ] || return 0
  if find / -prune -printf ''; then
    jobtui_lister=gnu
  elif stat -c %s /; then
    jobtui_lister=busybox
  else
    jobtui_lister=bsd
  fi
  jobtui_copy_options='--preserve=timestamps --reflink=auto'
  cp --reflink=auto --version || jobtui_copy_options=-p
} >/dev/null 2>&1

# jobtui_become_lister FIND-ARGUMENTS...: prints `MODE SIZE INODE MODIFIED CHANGED PATH` for each entry.
# It takes this shell's place, which saves a process, so call it in a subshell.
jobtui_become_lister() {
  case $jobtui_lister in
    gnu) exec find "$@" -printf '%M %s %i %T@ %C@ %p\n' ;;
    busybox) exec find "$@" -exec stat -c '%A %s %i %.9Y %.9Z %n' {} + ;;
    *) exec find "$@" -exec stat -f '%Sp %z %i %Fm %Fc %N' {} + ;;
  esac
}

# Each of these three takes the folder first, and then what goes into it.
# shellcheck disable=SC2086
jobtui_copy_to() { jobtui_target=$1; shift; cp -RPf $jobtui_copy_options -- "$@" "$jobtui_target"; }
jobtui_move_to() { jobtui_target=$1; shift; mv -f -- "$@" "$jobtui_target"; }
jobtui_link_to() {
  jobtui_target=$1
  shift
  cp -RPlf -- "$@" "$jobtui_target" 2>/dev/null || jobtui_copy_to "$jobtui_target" "$@"
}

# jobtui_archive ARCHIVE PATH...: those of the paths that exist. Only the POSIX format keeps fractions of a second.
jobtui_archive() (
  archive=$1
  shift
  for path; do
    shift
    [ ! -e "$path" ] || set -- "$@" "$path"
  done
  [ -d "${archive%/*}" ] || mkdir -p "${archive%/*}" || exit
  [ $# != 0 ] || { true >"$archive"; exit; }
  { tar --format=posix -cf "$archive.new" "$@" 2>/dev/null || tar -cf "$archive.new" "$@"; } && mv "$archive.new" "$archive"
)

# jobtui_unpack ARCHIVE FOLDER. tar grumbles at a file that another machine's clock has dated.
jobtui_unpack() {
  [ ! -s "$1" ] || jobtui_words=$(tar -xf "$1" -C "$2" 2>&1) || { echo "$jobtui_words" >&2; return 1; }
}

# jobtui_act PROGRAM VARIABLE=VALUE...: an awk program that reads listings decides what to do, and this shell does it.
jobtui_act() {
  jobtui_program=$1
  shift
  jobtui_plan=$(env LC_ALL=C "$@" awk "$jobtui_awk_library$jobtui_program") && eval "$jobtui_plan"
}

# shellcheck disable=SC2016
jobtui_awk_library='
  # Adds to kind[], size[], stamp[] and path[], up to `entries`. A line of another shape continues a name.
  function read_listing(file,   line, field) {
    while ((getline line <file) > 0) {
      if (!match(line, /^[-a-z][^ ]* [0-9]+ [0-9]+ [^ ]+ [^ ]+ /)) { path[entries] = path[entries] "\n" line; continue }
      stamp[++entries] = substr(line, 1, RLENGTH); path[entries] = substr(line, RLENGTH + 1)
      split(line, field, " ")
      kind[entries] = substr(line, 1, 1); size[entries] = field[2] + 0
    }
    close(file)
  }
  function is_large(entry) { return kind[entry] == "-" && size[entry] >= 1048576 }
  function is_locked(entry) { return is_large(entry) && substr(stamp[entry], 3, 1) != "w" }
  function parent_of(name) { return sub(/\/[^\/]*$/, "", name) ? name : "" }
  function quoted(text,   mark) {
    mark = sprintf("%c", 39)
    gsub(mark, mark "\"" mark "\"" mark, text)
    return mark text mark
  }
  # Stages are carried out in their order, and one command takes many words.
  function plan(stage, command, word) {
    if (words[command]++ % 200 == 0) { line_of[command] = plan_line(stage, command) }
    planned[line_of[command]] = planned[line_of[command]] " " quoted(word)
  }
  function plan_line(stage, text) { planned[++lines] = text; stage_of[lines] = stage; return lines }
  function print_plan(   stage, n) {
    for (stage = 1; stage <= 4; stage++) for (n = 1; n <= lines; n++) if (stage_of[n] == stage) print planned[n] " || exit"
  }
'
