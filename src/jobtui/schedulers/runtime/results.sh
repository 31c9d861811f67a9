# shellcheck shell=sh
# Fixing a task's named outputs and its metric files as it ends. It all happens in the working folder.

jobtui_outputs() { :; }      # calls `jobtui_keep success|failure|always PATH...` for each
jobtui_metric_files() { :; } # calls `jobtui_read PATH...`
jobtui_has_metric_files=
jobtui_old_outputs=

# Both hand each path to jobtui_action.
jobtui_keep() {
  jobtui_when=$1
  shift
  for jobtui_file; do "$jobtui_action" "$jobtui_file"; done
}

jobtui_read() {
  for jobtui_place; do
    for jobtui_file in "$jobtui_place" "$jobtui_place"/*tfevents* "$jobtui_place"/*/*tfevents* "$jobtui_place"/*/*/*tfevents*; do
      [ ! -f "$jobtui_file" ] || "$jobtui_action" "$jobtui_file"
    done
  done
}

# Before the task runs: what is there already is not its result.
jobtui_note_old_results() {
  if [ -n "$jobtui_has_metric_files" ] && { [ "$jobtui_start" = 1 ] || [ -n "$jobtui_workers" ]; }; then
    (
      PATH=$jobtui_path jobtui_action=jobtui_note_old_metrics
      [ ! -d "$JOBTUI_RUN/metrics/$jobtui_key" ] || rm -rf "$JOBTUI_RUN/metrics/$jobtui_key"
      jobtui_metric_files
    )
  fi
  [ -z "$jobtui_names_outputs" ] || jobtui_old_outputs=$(PATH=$jobtui_path jobtui_action=jobtui_note_old_output; jobtui_outputs)
}

# It fails if an output could not be kept whole.
jobtui_keep_results() {
  [ -n "$jobtui_names_outputs$jobtui_has_metric_files" ] || return 0
  (
    PATH=$jobtui_path is_whole=1 names=
    cd -- "$jobtui_workdir" || exit
    jobtui_action=jobtui_fix_metrics && jobtui_metric_files
    jobtui_goes_on && exit
    jobtui_action=jobtui_name_outside_output && jobtui_outputs
    [ -z "$names" ] || { jobtui_action=jobtui_name_inside_output && jobtui_outputs; }
    jobtui_action=jobtui_copy_output && jobtui_outputs
    [ -n "$is_whole" ]
  )
}

# After cleanup, which may have written one.
jobtui_keep_metrics() {
  [ -z "$jobtui_has_metric_files" ] || [ -z "$jobtui_workdir" ] ||
    (PATH=$jobtui_path jobtui_action=jobtui_fix_metrics; cd -- "$jobtui_workdir" && jobtui_metric_files) 2>/dev/null
}

jobtui_is_due() { case $jobtui_when:$JOBTUI_EXIT_CODE in always:* | success:0 | failure:[1-9]*) ;; *) return 1 ;; esac; }

jobtui_is_outside() { case /$1/ in //* | */../*) ;; *) return 1 ;; esac; }

jobtui_listing_of() {
  jobtui_know_tools
  case $1 in /*) (jobtui_become_lister -H "$1") ;; *) (jobtui_become_lister -H "./$1") ;; esac
}

jobtui_note_old_output() {
  [ -e "$1" ] || return 0
  if [ -n "$jobtui_has_folder" ] && ! jobtui_is_outside "$1"; then # the task is to write there, so none of it is shared
    # shellcheck disable=SC2016
    find "./$1" -type f -links +1 ! -perm -200 -size +1024k -exec sh -c \
      'for file; do cp -p "$file" "$file.own" && chmod u+w "$file.own" && mv -f "$file.own" "$file"; done' sh {} +
  fi
  [ "$jobtui_when" = success ] || [ "$jobtui_start" != 1 ] || echo "$(jobtui_listing_of "$1" | cksum) $1."
}

# An output from outside the working folder goes by its last name. `names` has a line NAME/PATH for each.
jobtui_name_outside_output() {
  ! jobtui_is_outside "$1" || { set -- "${1%/}"; jobtui_add_name "${1##*/}/$1" "$1"; }
}
jobtui_name_inside_output() { jobtui_is_outside "$1" || { set -- "${1#./}"; jobtui_add_name "${1%%/*}/" "$1"; }; }
jobtui_add_name() {
  jobtui_is_due && [ -e "$2" ] || return 0
  case $names$jobtui_newline in *"$jobtui_newline$1$jobtui_newline"*) ;; *) names=$names$jobtui_newline$1 ;; esac
}

jobtui_copy_output() {
  jobtui_is_due || return 0
  [ -e "$1" ] || { [ "$JOBTUI_EXIT_CODE" != 0 ] || jobtui_miss "no output $1"; return; }
  if [ "$JOBTUI_EXIT_CODE" != 0 ] && [ -n "$jobtui_old_outputs" ]; then
    case $jobtui_old_outputs in *"$(jobtui_listing_of "$1" | cksum) $1."*) jobtui_say "$1 is from before this task"; return ;; esac
  fi
  path=${1%/} && name=${path##*/} && folder=${path%"$name"}
  if jobtui_is_outside "$path"; then # where that name is another's too, it keeps its whole path
    case $names in
      *"$jobtui_newline$name/"*"$jobtui_newline$name/"*) folder=$(cd -- "$folder" && pwd) ;;
      *) folder= ;;
    esac
  fi
  target=$JOBTUI_RUN/$jobtui_kept/$folder
  jobtui_know_tools
  jobtui_find_given_files || is_whole=
  # shellcheck disable=SC2086
  if ! { mkdir -p "$target" && { jobtui_link_output || cp -RLf $jobtui_copy_options -- "$path" "$target/"; }; } && ! jobtui_is_copied; then
    jobtui_say "the output $1 could not be kept whole, so cleanup is skipped and it stays where it is"
    is_whole=
    case $name in . | ..) ;; *) rm -rf "${target:?}/$name" ;; esac
  elif [ -n "$given_files" ]; then
    eval "$given_files"
    [ -e "$target/$name" ] || jobtui_miss "$1 is from before this task, so it is no output"
  fi
}

jobtui_miss() {
  jobtui_say "$1"
  [ -z "$jobtui_has_folder" ] || true >"$jobtui_own/missed"
}

# Sets `given_files` to the commands that take those files out of the kept output which the task was given and has left
# as they were. A shared file has a new time of change.
# shellcheck disable=SC2016
jobtui_find_given_files() {
  given_files=
  [ -n "$jobtui_has_folder" ] && top=$(cd -P "$JOBTUI_PROJECT" && pwd) && inside=$(cd -P -- "${folder:-.}" && pwd) || return 0
  case $inside/$name in "$top"/*) inside=.${inside#"$top"}/$name && inside=${inside%/.} ;; *) return 0 ;; esac
  grep -qF -e " $inside" "$jobtui_own/given" || return 0
  (cd "$top" && jobtui_become_lister "$inside") >"$jobtui_own/found" &&
    given_files=$(env LC_ALL=C "own=$jobtui_own" "inside=$inside" "kept=$target/$name" awk "$jobtui_awk_library"'
      function version(entry,   field) {
        split(stamp[entry], field, " ")
        return field[2] " " field[4] " " (is_large(entry) ? "" : field[5])
      }
      BEGIN {
        read_listing(ENVIRON["own"] "/given"); first = entries + 1
        for (n = 1; n <= entries; n++) before[path[n]] = version(n)
        read_listing(ENVIRON["own"] "/found")
        for (n = first; n <= entries; n++)
          if (kind[n] == "-" && before[path[n]] == version(n))
            plan(1, "rm -f", ENVIRON["kept"] substr(path[n], length(ENVIRON["inside"]) + 1))
        print_plan()
      }')
}

# A link takes no room, but suits only a file that nothing will write to again.
jobtui_link_output() {
  [ -n "$jobtui_has_folder" ] && [ "$JOBTUI_EXIT_CODE$jobtui_cleanup$jobtui_repeats$jobtui_workers$given_files" = 0 ] || return 1
  case $(cd -P -- "./${path%"$name"}" && pwd)/ in "$(cd -P "$JOBTUI_PROJECT" && pwd)"/*) ;; *) return 1 ;; esac
  [ -z "$(find "./$path" -type l)" ] && cp -Rlf -- "$path" "$target/"
} 2>/dev/null

# cp also fails at a link that leads nowhere, which loses nothing.
jobtui_is_copied() {
  [ -d "$path" ] && find "$path/." >/dev/null || return 1
  [ "$(jobtui_contents "$path")" = "$(jobtui_contents "$target/$name")" ]
} 2>/dev/null

jobtui_contents() (cd -- "$1" && find -L . -type f -print -exec cksum {} + | sort)

# metrics/STEP/INDEX/.before has a line `CHECKSUM SIZE MODIFIED PATH` for each file that was there at the start.
jobtui_metric_stamp() { echo "$(cksum <"$1") $(jobtui_listing_of "$1" | cut -d' ' -f4)"; }

jobtui_note_old_metrics() {
  jobtui_may_hold_metrics "$1" && mkdir -p "$JOBTUI_RUN/metrics/$jobtui_key" || return 0
  printf '%s %s\n' "$(jobtui_metric_stamp "$1")" "$1" >>"$JOBTUI_RUN/metrics/$jobtui_key/.before"
}

# A wildcard may have caught a checkpoint.
jobtui_may_hold_metrics() {
  case ${1##*/} in *tfevents* | *.json | *.jsonl | *.csv) return 0 ;; esac
  [ "$(head -c 4096 <"$1" | tr -cd '\0' | wc -c)" -eq 0 ]
}

jobtui_fix_metrics() {
  jobtui_may_hold_metrics "$1" || return 0
  old_sum='' old_size=0 old_time='' before=$JOBTUI_RUN/metrics/$jobtui_key/.before
  [ ! -e "$before" ] || while read -r sum size time path; do
    [ "$path" != "$1" ] || old_sum=$sum old_size=$size old_time=$time
  done <"$before"
  [ -z "$old_sum" ] || [ "$(jobtui_metric_stamp "$1")" != "$old_sum $old_size $old_time" ] || return 0
  case /$1 in */../*) target=$(printf '%s\n' "/$1" | sed 's#/\.\./#/__/#g; s#/\.\./#/__/#g') ;; *) target=$1 ;; esac
  target=$JOBTUI_RUN/metrics/$jobtui_key/$target
  mkdir -p "${target%/*}" && jobtui_own_part "$1" >"$target.new" && mv -f "$target.new" "$target" && return
  jobtui_say "the metric file $1 could not be kept, so cleanup is skipped and it stays where it is"
  rm -f "$target.new"
  is_whole=
}

# Of a file that the task only added to, the rows from before are left out. A table keeps the lines above its first.
jobtui_own_part() {
  if [ "$old_size" -eq 0 ] || [ "$(wc -c <"$1")" -le "$old_size" ] ||
    [ "$(head -c "$old_size" <"$1" | cksum)" != "$old_sum $old_size" ]; then
    cat <"$1"
    return
  fi
  case $1 in
    *.[cCtT][sS][vV] | *.[dD][aA][tT])
      head -c "$old_size" <"$1" | awk 'NR > 1 && /(^|[,;|\t "])[-+]?[0-9.]+([eE][-+]?[0-9]+)?([,;|\t\r "]|$)/ { exit } 1'
      ;;
  esac
  tail -c "+$((old_size + 1))" <"$1"
}
