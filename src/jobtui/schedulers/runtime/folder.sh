# shellcheck shell=sh
# A task's own folder, tasks/STEP/INDEX. It is open while it has `given`, and each step here may be done again.
#   project/   where the task runs                   given     the listing of what it started with
#   staged     the listing of its inputs             missed    it did not write one of its named outputs
# Closing it leaves only what the task changed:
#   written/   its new and changed files             removed   the given paths that it changed or removed

jobtui_has_folder=
jobtui_is_waited_for= # by a later step
jobtui_repeats=
jobtui_names_outputs= # else all that it writes is kept
jobtui_has_parcels=   # some step's nodes cannot see this folder, so the steps pass their files on in archives

# What a scheduler's part may override.
jobtui_entered_folder() { :; }
jobtui_is_in_run_folder() { :; }

jobtui_locate_task() {
  jobtui_key=${jobtui_step:-job}/$JOBTUI_INDEX
  jobtui_own=$JOBTUI_RUN/tasks/$jobtui_key
  jobtui_kept=jobtui-outputs${jobtui_step:+/$jobtui_step}${jobtui_is_sweep:+/$JOBTUI_INDEX}
  jobtui_parcel=parcels/jobtui-step.${jobtui_step:-job}/jobtui-parcel.$JOBTUI_INDEX.tar
  [ -z "$jobtui_has_folder" ] || export JOBTUI_PROJECT="$jobtui_own/project"
}

# jobtui_enter_folder [INSIDE]
jobtui_enter_folder() { cd "$JOBTUI_PROJECT${1:+/$1}" && jobtui_entered_folder; }

# A folder that cannot be written to cannot be moved or removed either.
jobtui_become_folder_lister() {
  PATH=$jobtui_path
  cd "$JOBTUI_PROJECT" && jobtui_become_lister . \( ! -type d -o -perm -700 -o -exec chmod u+rwx {} \; \)
}

jobtui_open_folder() {
  jobtui_know_tools
  jobtui_refresh "$JOBTUI_RUN/tasks/spoilt" "$jobtui_own/given"
  [ ! -e "$JOBTUI_RUN/tasks/spoilt" ] || { cat "$JOBTUI_RUN/tasks/spoilt" >&2; return 1; }
  [ "${jobtui_turn:-1}" = 1 ] || jobtui_recover_spares "$JOBTUI_INDEX" || return
  jobtui_use_spare && return
  jobtui_drop_spare
  if [ ! -e "$jobtui_own/given" ]; then
    jobtui_make_folder && (jobtui_become_folder_lister) >"$jobtui_own/given.new" || return
    mv "$jobtui_own/given.new" "$jobtui_own/given" || return
  fi
  jobtui_take_back_data
  [ -n "$jobtui_repeats" ] || jobtui_unpublish
  jobtui_take_back_written
}

jobtui_make_folder() (
  cd "$JOBTUI_RUN" && rm -rf "$JOBTUI_PROJECT" "$jobtui_own/staged" || exit
  [ -n "$jobtui_has_parcels" ] && jobtui_is_in_run_folder || { jobtui_fill_folder tasks "$jobtui_earlier"; exit; }
  unpacked=tasks/$jobtui_key/earlier
  mkdir -p "$unpacked" || exit
  for step in $jobtui_earlier; do
    parcels=parcels/jobtui-step.${step%:*}
    set -- "$parcels/jobtui-parcel.$JOBTUI_INDEX.tar"
    if jobtui_is_of_own_row "${step%:*}"; then jobtui_refresh "$1"; else set -- "$parcels"/*.tar; fi
    for parcel; do jobtui_unpack "$parcel" "$unpacked" || exit; done
  done
  jobtui_fill_folder "$unpacked/tasks" "$jobtui_earlier" && rm -rf "$unpacked"
)

# What an earlier start of this task left.
jobtui_take_back_written() {
  [ -e "$jobtui_own/removed" ] || [ -d "$jobtui_own/written" ] || return 0
  (
    cd "$JOBTUI_PROJECT" || exit
    jobtui_act 'BEGIN {
      read_listing("../removed")
      for (n = 1; n <= entries; n++) { is_gone[path[n]]; if (!(parent_of(path[n]) in is_gone)) plan(1, "rm -rf", path[n]) }
      print_plan()
    }' && rm -f ../removed || exit
    [ ! -d ../written ] || { jobtui_link_to . ../written/. && rm -rf ../written; }
  )
}

# jobtui_note_input NAME: it is in the working folder, but the task did not write it.
jobtui_note_input() {
  [ -n "$jobtui_has_folder" ] && ! jobtui_stays_whole || return 0
  case $PWD/ in "$JOBTUI_PROJECT"/*) ;; *) return 0 ;; esac
  (name=.${PWD#"$JOBTUI_PROJECT"}/$1; cd "$JOBTUI_PROJECT" && jobtui_become_lister "$name") >>"$jobtui_own/staged"
}

# The steps after it may reach into its folder by whole paths, as a virtual environment does.
jobtui_stays_whole() { [ -n "$jobtui_is_waited_for" ] && [ -z "$jobtui_is_sweep" ] && jobtui_is_in_run_folder; }

jobtui_has_completed() { [ "$jobtui_status$jobtui_cause$jobtui_stopped${jobtui_ending:-}" = 0 ]; }

jobtui_is_needed_later() { [ -n "$jobtui_is_waited_for$jobtui_repeats" ] || ! jobtui_has_completed; }

jobtui_close_folder() {
  [ "${JOBTUI_NODES:-1}" = 1 ] || jobtui_refresh_below "$JOBTUI_PROJECT"
  jobtui_take_back_data
  jobtui_hand_back_spare && return
  if [ "$jobtui_own" = "$jobtui_spare" ]; then
    jobtui_spare=
    (trap '' TERM; jobtui_give_to_holder "$jobtui_own") && jobtui_locate_task || return
  fi
  [ ! -L "$JOBTUI_PROJECT" ] || rm "$JOBTUI_PROJECT"
  [ -d "$JOBTUI_PROJECT" ] || mkdir -p "$JOBTUI_PROJECT" # the task has removed it
  jobtui_take_back_written || return
  jobtui_name_of_spare
  (trap '' TERM; jobtui_set_written_apart && jobtui_publish && jobtui_leave_folder)
  set -- $?
  [ -e "$jobtui_spare/stamp" ] || jobtui_spare=
  return "$1"
}

jobtui_set_written_apart() {
  cd "$jobtui_own" && (jobtui_become_folder_lister) >found || return
  has_links=
  jobtui_act "$jobtui_awk_to_close" || return
  [ -z "$has_links" ] || jobtui_loosen_links written "$JOBTUI_PROJECT" "$(cd project && pwd -P)" || return
  [ ! -e removed.new ] || mv removed.new removed || return
  [ -z "$jobtui_spare" ] || [ -e removed ] || [ -e "$jobtui_spare" ] || jobtui_make_spare || return
  rm -f given found staged holder stamp && { [ ! -d project ] || rm -rf project || :; }
}

# jobtui_loosen_links FOLDER TOP...: a link that leads by a whole path to below a TOP then leads within FOLDER.
jobtui_loosen_links() {
  # shellcheck disable=SC2016
  find "$1" -type l -exec sh -c '
    folder=$0 top=$1 real=$2 && shift 2
    for link; do
      target=$(readlink "$link")
      case $target/ in "$top"/*) target=${target#"$top"} ;; "$real"/*) target=${target#"$real"} ;; *) continue ;; esac
      inside=${link#"$folder"/} way_up=.
      while [ "$inside" != "${inside#*/}" ]; do inside=${inside#*/} way_up=$way_up/..; done
      rm "$link" && ln -s "$way_up$target" "$link" || exit
    done' "$1" "$2" "$3" {} +
}

# A task has made a shared file writable and changed it, so no task that was given it can be believed.
jobtui_spoil() {
  echo "jobtui: task $jobtui_key changed $1, which the run's tasks share; remove such a file before writing it anew" \
    >>"$JOBTUI_RUN/tasks/spoilt"
}

# Where no outputs are named, all that the task wrote is its output.
jobtui_publish() {
  { [ -z "$jobtui_names_outputs" ] || jobtui_missed_all_outputs; } && [ -d written ] || return 0
  [ -z "$jobtui_names_outputs" ] || jobtui_say "none of files.outputs was written, so all that the task wrote is kept"
  set -- "$JOBTUI_RUN/$jobtui_kept"
  if [ ! -e "$1" ] && ! jobtui_is_needed_later; then
    { [ -d "${1%/*}" ] || mkdir -p "${1%/*}"; } && mv written "$1"
  else
    mkdir -p "$1" && jobtui_link_to "$1" written/. && { jobtui_is_needed_later || rm -rf written; }
  fi && { [ -z "$has_links" ] || jobtui_fill_links "$1"; }
}

# A slip in a name must not cost the results. A step that others wait for may only have inherited the names.
jobtui_missed_all_outputs() {
  [ -e missed ] && rm missed && ! jobtui_is_needed_later && [ -z "$(find "$JOBTUI_RUN/$jobtui_kept" -type f 2>/dev/null)" ]
}

# jobtui_fill_links FOLDER. Links are not fetched, so one to a file in there, such as best.pt, becomes that file.
jobtui_fill_links() {
  # shellcheck disable=SC2016
  find "$1" -type l -exec sh -c '
    for link; do
      file=${link%/*}/$(readlink "$link")
      [ -f "$file" ] && [ ! -L "$file" ] || continue
      case $(cd -P "${file%/*}" && pwd)/ in "$0"/*) ;; *) continue ;; esac
      rm "$link" && { ln "$file" "$link" 2>/dev/null || cp "$file" "$link"; } || exit
    done' "$(cd -P "$1" && pwd)" {} +
}

# Only what came from there, since a task may also write to $JOBTUI_OUTPUTS itself.
jobtui_unpublish() {
  [ -z "$jobtui_names_outputs" ] && [ -d "$jobtui_own/written" ] || return 0
  set --
  for jobtui_file in "$jobtui_own"/written/* "$jobtui_own"/written/.[!.]* "$jobtui_own"/written/..?*; do
    set -- "$@" "$JOBTUI_RUN/$jobtui_kept/${jobtui_file##*/}"
  done
  printf '%s\0' "$@" | xargs -0 rm -rf
}

jobtui_leave_folder() {
  if jobtui_stays_whole; then # as a copy, so that a write by such a path changes neither the upload nor the outputs
    jobtui_most_copied=100
    cd "$JOBTUI_RUN" && jobtui_fill_folder tasks "$jobtui_earlier $jobtui_step:$(jobtui_earlier_names)" 2>/dev/null
  elif [ -n "$jobtui_is_waited_for" ] && [ -d written ]; then
    ln -s written project
  else
    jobtui_is_needed_later || [ ! -e removed ] || rm removed
    cd .. && rmdir "$jobtui_own" 2>/dev/null
  fi
  return 0
}

jobtui_earlier_names() { for jobtui_name in $jobtui_earlier; do printf '%s,' "${jobtui_name%:*}"; done; }

# jobtui_salvage INDEX...: for a login node. It finishes for tasks that were killed, or whose files came in a parcel.
jobtui_salvage() {
  jobtui_recover_spares || return
  for JOBTUI_INDEX; do
    jobtui_locate_task
    set -- "$JOBTUI_RUN/$jobtui_parcel"
    jobtui_refresh "$1" "$jobtui_own/given"
    # shellcheck disable=SC3013
    if [ -e "$jobtui_own/given" ]; then
      jobtui_refresh_below "$JOBTUI_PROJECT"
      jobtui_close_folder
    elif [ -z "$jobtui_names_outputs" ] && [ -s "$1" ] && { [ ! -e "$1.seen" ] || [ "$1" -nt "$1.seen" ]; }; then
      mkdir -p "$1.open/jobtui-outputs" && jobtui_unpack "$1" "$1.open" &&
        jobtui_link_to "$JOBTUI_RUN/jobtui-outputs" "$1.open/jobtui-outputs/." && rm -rf "$1.open" && touch "$1.seen"
    fi || return
  done
}

# It compares `found` with `given` and `staged`. A shared file's time of change moves with each new link to it.
# shellcheck disable=SC2016
jobtui_awk_to_close='
  function is_same(entry, before,   now, then) {
    if (kind[entry] == "d" || kind[before] == "d") return kind[entry] == kind[before]
    if (!is_locked(before)) return stamp[entry] == stamp[before]
    split(stamp[entry], now, " "); split(stamp[before], then, " ")
    if (now[3] == then[3] && (now[2] != then[2] || now[4] "" != then[4] "" && !is_locked(entry)))
      plan_line(1, "jobtui_spoil " quoted(substr(path[entry], 3)))
    return now[3] == then[3] && now[4] "" == then[4] ""
  }
  function mode_of(entry) { return substr(stamp[entry], 1, 10) }
  function keep(name,   folder) {
    folder = "written/" parent_of(name)
    if (!(folder in is_made)) { is_made[folder]; plan(2, "mkdir -p", folder) }
    plan(3, "jobtui_move_to " quoted(folder), "project/" name)
  }
  BEGIN {
    read_listing("given"); given_count = entries
    for (n = 1; n <= entries; n++) given[path[n]] = n
    read_listing("staged"); first = entries + 1
    for (n = given_count + 1; n <= entries; n++) staged[path[n]] = n
    read_listing("found")
    for (n = first; n <= entries; n++) {
      name = path[n]; parent = parent_of(name)
      if (kind[n] == "d" && name in given && mode_of(n) != mode_of(given[name])) is_altered = 1
      if (name in given && is_same(n, given[name])) { stays[name]; continue }
      if (kind[n] == "d" && name in staged) { is_opened[name]; plan_line(4, "rm -rf " quoted("project/" name)); continue }
      is_top = parent in stays || parent in is_opened
      is_junk = kind[n] !~ /[-dl]/ || (is_top && name ~ /\/__pycache__$/)
      if (is_junk || (name in staged && stamp[n] == stamp[staged[name]])) plan(1, "rm -rf", "project/" name)
      else if (is_top) keep(name)
      if (kind[n] == "l" && !(name in staged)) has_links = 1
    }
    for (n = 1; n <= given_count; n++) if (!(path[n] in stays)) print "- 0 0 0 0 " path[n] >"removed.new"
    if (has_links) print "has_links=1"
    if (is_altered) print "jobtui_spare="
    print_plan()
  }
'
