# shellcheck shell=sh
# What a task is given: the upload, and over it what the steps before its own wrote and removed.

jobtui_code=        # the upload, in the run's folder
jobtui_earlier=     # STEP:PARENT,PARENT for each of those steps, parents first
jobtui_own_row=     # those among them of which it is given only the task with its own index
jobtui_most_copied=100 # MiB of large files; beyond that the largest are shared between the tasks, read-only

jobtui_is_of_own_row() { case " $jobtui_own_row " in *" $1 "*) ;; *) return 1 ;; esac; }

# jobtui_fill_folder TASKS STEPS: TASKS is the folder that has those steps' files. It works in the run's folder.
jobtui_fill_folder() (
  mkdir -p "$JOBTUI_PROJECT" || exit
  {
    [ -z "$jobtui_code" ] || (jobtui_become_lister "$jobtui_code") || exit
    for step in $2; do
      top=$1/${step%:*} task="$1/${step%:*}/*"
      if jobtui_is_of_own_row "${step%:*}"; then
        top=$top/$JOBTUI_INDEX
        task=$top
        jobtui_refresh "$top"
      fi
      [ ! -d "$top" ] || (jobtui_become_lister "$top" -path "$task/*" ! -path "$task/written" \
        ! -path "$task/written/*" ! -path "$task/removed" -prune -o) || exit
    done
  } >"$jobtui_own/sources" || exit
  withheld='' withheld_count=0
  jobtui_act "$jobtui_awk_to_fill" "listing=$jobtui_own/sources" "code=$jobtui_code" "tasks=$1/" "steps=$2" \
    "most=$jobtui_most_copied" || exit
  rm "$jobtui_own/sources"
  [ "$withheld_count" -le 3 ] || withheld="$withheld and $((withheld_count - 3)) more"
  [ -z "$withheld" ] ||
    jobtui_say "earlier tasks wrote different versions of $withheld, so none is here; \$JOBTUI_OUTPUTS has those that were kept"
)

jobtui_give() { jobtui_folder_there=$JOBTUI_PROJECT/$1; shift; jobtui_copy_to "$jobtui_folder_there" "$@"; }

# A file that this user can write to whatever its mode, as root can, is copied after all.
jobtui_share() {
  jobtui_folder_there=$JOBTUI_PROJECT/$1
  shift
  if chmod a-w "$@" 2>/dev/null && [ ! -w "$1" ] && ln -- "$@" "$jobtui_folder_there" 2>/dev/null; then return; fi
  jobtui_copy_to "$jobtui_folder_there" "$@" || return
  for jobtui_file; do chmod u+w "$jobtui_folder_there/${jobtui_file##*/}" || return; done
}

# Copies of files that were made read-only for another task's sake.
jobtui_unlock() { (cd "$JOBTUI_PROJECT" && chmod u+w -- "$@") 2>/dev/null || :; }

jobtui_make_folders() { (cd "$JOBTUI_PROJECT" && mkdir -p -- "$@"); }

jobtui_withhold() {
  [ $((withheld_count += 1)) -gt 3 ] || withheld="${withheld:+$withheld, }$1"
}

jobtui_are_alike() {
  if [ -L "$1" ]; then
    for jobtui_file; do [ "$(readlink "$jobtui_file")" = "$(readlink "$1")" ] || return 1; done
  else
    cmp -s "$1" "$2" && [ "$(printf '%s\0' "$@" | xargs -0 cksum | cut -d' ' -f1,2 | sort -u | wc -l)" -eq 1 ]
  fi
}

# Of a path's versions, a step's replace those of the steps before it. The rest must agree.
# A folder that has one source is copied whole; one that `is_mixed` is made, and filled entry by entry.
# shellcheck disable=SC2016
jobtui_awk_to_fill='
  function offer(name, step, entry) {
    if (!(name in offers)) names[++name_count] = name
    offers[name] = offers[name] " " entry; step_of[entry] = step
  }
  function take_offers(   listed, entry, rest, step, is_listed, lists, n, task) {
    for (entry = 1; entry <= entries; entry++) {
      is_listed[path[entry]]
      rest = step = substr(path[entry], length(ENVIRON["tasks"]) + 1); sub(/\/.*/, "", step)
      if (index(path[entry], ENVIRON["code"] "/") == 1) offer(substr(path[entry], length(ENVIRON["code"]) + 2), "", entry)
      else if (match(rest, /^[^\/]+\/[^\/]+\/written\//)) offer(substr(rest, RLENGTH + 1), step, entry)
      else if (rest ~ /^[^\/]+\/[^\/]+\/removed$/) { lists[++listed] = entry; step_of[entry] = step }
    }
    for (n = 1; n <= listed; n++) {
      entry = entries; task = parent_of(path[lists[n]])
      read_listing(path[lists[n]])
      while (++entry <= entries) {
        kind[entry] = "removed"; rest = substr(path[entry], 3)
        if (!((task "/written/" rest) in is_listed)) offer(rest, step_of[lists[n]], entry)
      }
    }
  }
  # The upload comes first of all, and then the working copy of an earlier release, whose name starts with a dash.
  function is_before(step, other,   n, count, each) {
    if (step == "" || other == "") return other != ""
    if (step ~ /^-/) return other !~ /^-/
    if (!(other in is_traced)) {
      is_traced[other]
      for (n = step_count; n > 0; n--)
        if (order[n] == other || (other, order[n]) in follows)
          for (count = split(parents[order[n]], each, ","); count > 0; count--) follows[other, each[count]]
    }
    return (other, step) in follows
  }
  # Sets chosen[name] to an entry, rivals[name] to the versions that must equal it, or differs[name].
  function choose(name,   count, each, n, entry, steps, step, other, is_replaced, first, folder, same, others) {
    count = split(offers[name], each, " ")
    if (count == 1) { chosen[name] = each[1]; return }
    mix(name)
    for (n = 1; n <= count; n++) steps[step_of[each[n]]]
    for (step in steps) for (other in steps) if (is_before(step, other)) is_replaced[step]
    same = 1
    for (n = 1; n <= count; n++) {
      if (step_of[entry = each[n]] in is_replaced) continue
      if (kind[entry] == "d") folder = entry
      if (!first) { first = entry; continue }
      same = same && kind[entry] == kind[first] && size[entry] == size[first]
      if (same && kind[entry] != "d") others = others " " quoted(path[entry])
    }
    if (folder) chosen[name] = folder
    else if (same) { chosen[name] = first; if (others != "") rivals[name] = others }
    else differs[name]
  }
  function mix(name) { for (; name != "" && !(name in is_mixed); name = parent_of(name)) is_mixed[name] }
  function rank(entry) { return int(log(size[entry]) / log(2)) }
  function choose_shared(   name, total, sum, least) {
    for (name in chosen) if (is_large(chosen[name])) total[rank(chosen[name])] += size[chosen[name]]
    for (least = 0; least < 64 && (sum += total[least]) <= ENVIRON["most"] * 1048576; least++) {}
    for (name in chosen) {
      if (is_large(chosen[name]) && rank(chosen[name]) >= least) { is_shared[name]; mix(name) }
      else if (is_locked(chosen[name])) plan(4, "jobtui_unlock", name)
    }
  }
  function place(name,   entry, command) {
    if (name in differs) { plan_line(2, "jobtui_withhold " quoted(name)); return }
    entry = chosen[name]; command = (name in is_shared ? "jobtui_share " : "jobtui_give ") quoted(parent_of(name))
    if (kind[entry] == "removed") return
    if (kind[entry] == "d" && name in is_mixed) { is_made[name]; plan(1, "jobtui_make_folders", name) }
    else if (!(name in rivals)) plan(2, command, path[entry])
    else plan_line(2, "if jobtui_are_alike " quoted(path[entry]) rivals[name] "; then " command " " quoted(path[entry]) \
      "; else jobtui_withhold " quoted(name) "; fi")
  }
  BEGIN {
    step_count = split(ENVIRON["steps"], order, " ")
    for (n = 1; n <= step_count; n++) { split(order[n], pair, ":"); parents[order[n] = pair[1]] = pair[2] }
    read_listing(ENVIRON["listing"])
    take_offers()
    for (n = 1; n <= name_count; n++) choose(names[n])
    choose_shared()
    is_made[""]
    for (n = 1; n <= name_count; n++) if (parent_of(names[n]) in is_made) place(names[n])
    print_plan()
  }
'
