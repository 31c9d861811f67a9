# shellcheck shell=bash disable=SC2034,SC2154
# Runs after node.sh in the job of a `jobtui shell`: it takes in the edits, and runs a command.
# The job's state is in $JOBTUI_RUN/shell:
#   busy, end   marks for keeper.sh          idle      its word that it ends for want of work
#   version     names the code that is here, once any edit has come
#   changes     how that code differs from the upload, as lines of a list; later ones count

# shell_find MARK: as inside_find, but only the process of keeper.sh will do. It starts once setup has ended.
shell_find() {
  local inside_signs=("${inside_signs[@]}" "JOBTUI_SHELL=$1") seen=() entry
  inside_scan 0
  [[ -n $inside_pid ]] || return 1
  for entry in "${inside_entries[@]}"; do
    case $entry in
      JOBTUI_RUN=*) shell_run=${entry#*=} shell_state=${entry#*=}/shell ;;
      JOBTUI_PROJECT=*) shell_project=${entry#*=} ;;
      JOBTUI_NODES=*) shell_nodes=${entry#*=} ;;
      PYTHONPYCACHEPREFIX=*) shell_python_cache=${entry#*=} ;;
    esac
  done
  [[ ! -e $shell_state/idle && ! -e $shell_state/end ]]
}

# shell_await MARK: prints `ready`, or nothing if the job is gone or it takes longer.
shell_await() {
  local seen=()
  until shell_find "$1"; do
    inside_scan 0
    [[ -n $inside_pid ]] && ((SECONDS < 30)) || return 0
    sleep 0.2
  done
  echo ready
}

shell_end() { ! shell_find "$1" || : >"$shell_state/end"; }

# shell_receive MARK BYTES HELD NEXT: reads the archive on stdin, and makes version NEXT of version HELD.
# It sets `said` to `ready`, `gone`, `failed`, or `other` if another version is here, and shell_words to what it printed.
shell_receive() {
  shell_find "$1" || { (($2 == 0)) || head -c "$2" >/dev/null; said=gone; return; }
  shell_words=$(shell_update "$2" "$3" "$4" 2>&1)
  case $? in 0) said=ready ;; 75) said=other ;; *) said=failed ;; esac
}

# shell_check_software FILE...: one that is newer than the run sets `said` to `outdated`.
shell_check_software() {
  local file
  [[ $said == ready && -e $shell_run/run.json ]] || return 0
  for file; do
    { true <"$file"; } 2>/dev/null && [[ ! $file -nt $shell_run/run.json ]] || said=outdated shell_words=$file
  done
}

shell_update() {
  local archive=$shell_state/edits.$$.tar version=upload
  trap 'rm -f "$shell_state/edits.$$.tar" ${shell_has_lock:+"$shell_state/lock"}' EXIT
  if (($1)); then
    head -c "$1" | { cat >"$archive" || cat >/dev/null; }
    (($(wc -c <"$archive") == $1)) || return 1
  fi
  : >"$shell_state/busy" && shell_lock || return 1
  [[ ! -e $shell_state/version ]] || read -r version <"$shell_state/version"
  [[ $version == "$2" ]] || { echo "$version" && cat "$shell_state/changes" 2>/dev/null; return 75; }
  [[ $2 != "$3" ]] || return 0
  trap '' HUP INT TERM
  cd -P "$shell_project" && shell_apply "$archive" "$3" || return 1
}

# All visits are on this node, so a process id tells whether the holder is still there.
shell_lock() {
  local tries holder
  for ((tries = 0; tries < 400; tries++)); do
    ln -s "$$" "$shell_state/lock" && shell_has_lock=1 && return
    holder=$(readlink "$shell_state/lock") && ! kill -0 "$holder" && rm -f "$shell_state/lock"
    sleep 0.1
  done 2>/dev/null
  echo "another exec is still sending its edits, or the disk is full"
  return 1
}

# shell_apply ARCHIVE VERSION, in the task's folder. edits.py sets the arrays and texts whose names start with edit_.
shell_apply() {
  local folder made=()
  printf %s "$edit_lines_meanwhile" >>"$shell_state/changes" && echo "unsure-$$-$RANDOM" >"$shell_state/version" || return
  shell_clear_files || return
  for folder in "${edit_old_folders[@]}"; do
    [[ -L $folder ]] || { rm -rf "$folder/__pycache__"; rmdir "$folder"; } 2>/dev/null
  done
  for folder in "${edit_folders[@]}"; do
    [[ -d $folder && ! -L $folder ]] && continue
    shell_set_aside "$folder" && mkdir "$folder" && made+=("$folder") || return
  done
  for folder in "${edit_arriving[@]}"; do shell_set_aside "$folder" || return; done
  # With the time of this node, so that `make` takes them for newer than what it has built.
  ((${#edit_arriving[@]} == 0)) || tar -xmf "$1" || return
  shell_note_as_given "${made[@]}" "${edit_arriving[@]}" || return
  printf %s "$edit_lines" >>"$shell_state/changes" && echo "$2" >"$shell_state/version"
}

# Removes the files that are replaced or gone. One that a command has changed is set aside instead.
shell_clear_files() {
  local number name files=() digests=() found=() doomed=()
  for number in "${!edit_leaving[@]}"; do
    name=${edit_leaving[number]}
    [[ $name != *.py ]] || shell_doom_compiled "${name%/*}" "${name##*/}"
    if [[ -L $name ]]; then
      if [[ $(printf %s "$(readlink "$name")" | sha256sum) == "${edit_digests[number]}"* ]]; then
        doomed+=("$name")
      else
        shell_set_aside "$name" || return
      fi
    elif [[ -f $name && -r $name ]]; then
      files+=("$name") digests+=("${edit_digests[number]}")
    elif [[ ! -d $name ]]; then
      shell_set_aside "$name" || return
    fi
  done
  ((${#files[@]} == 0)) || mapfile -t found < <(printf '%s\0' "${files[@]}" | xargs -0 sha256sum 2>/dev/null)
  for number in "${!files[@]}"; do
    if ((${#found[@]} == ${#files[@]})) && [[ ${found[number]#\\} == "${digests[number]}"* ]]; then
      doomed+=("${files[number]}")
    else
      shell_set_aside "${files[number]}" || return
    fi
  done
  for name in "${edit_links[@]}"; do shell_doom_compiled_through "$name"; done
  ((${#doomed[@]} == 0)) || printf '%s\0' "${doomed[@]}" | xargs -0 rm -f
}

# shell_doom_compiled FOLDER NAME. Python trusts a compiled file whose source has the same size and second.
shell_doom_compiled() {
  local file
  for file in "$1/__pycache__/${2%.py}".*.pyc "${shell_python_cache:-/dev/null}$PWD/$1/${2%.py}".*.pyc; do
    [[ ! -f $file ]] || doomed+=("$file")
  done
}

# shell_doom_compiled_through LINK. Any edit may change what it leads to, which Python compiles under the link's name.
shell_doom_compiled_through() {
  [[ $1 != *.py ]] || shell_doom_compiled "${1%/*}" "${1##*/}"
  [[ -n ${shell_python_cache:-} && -d $shell_python_cache$PWD/$1 ]] || return 0
  find "$shell_python_cache$PWD/$1" -name '*.pyc' -delete
}

# shell_set_aside PATH: what a command wrote is in the way of an edit, so it goes among the outputs.
shell_set_aside() {
  [[ -e $1 || -L $1 ]] || return 0
  if [[ -z ${shell_aside:-} ]]; then
    mkdir -p "$shell_run/jobtui-outputs" || return
    shell_aside=$(mktemp -d "$shell_run/jobtui-outputs/replaced-$(date +%H%M%S)-XXX") || return
  fi
  mkdir -p "$shell_aside/${1%/*}" && mv "$1" "$shell_aside/$1" || return
  echo "jobtui: ${1#./} was written in the shell; that version is now in \$JOBTUI_OUTPUTS/${shell_aside##*/}" >&2
}

# The task keeps what differs from this listing as its outputs, and code is none.
shell_note_as_given() {
  local modified
  read -r _ _ _ modified _ <../given
  while (($#)); do
    case $modified in # as jobtui_become_lister did it, with the tools of the task's container if it has one
      *.??????????) find "${@:1:500}" -prune -printf '%M %s %i %T@ %C@ %p\n' ;;
      *.*) stat -c '%A %s %i %.9Y %.9Z %n' "${@:1:500}" ;;
      *) stat -c '%A %s %i %Y %Z %n' "${@:1:500}" ;;
    esac >>../given || return
    shift $(($# < 500 ? $# : 500))
  done
}

# A host of NFS trusts what it knows of a file for up to a minute, unless the file is opened.
shell_open_files() {
  case $(stat -f -c %T . 2>/dev/null) in nfs*) ;; *) return 0 ;; esac
  timeout 5 find . \( -name '.?*' -o -name site-packages -o -name node_modules \) -prune -o -type f -size -2048 \
    -exec wc -c {} + >/dev/null 2>&1
  (($? != 124)) || echo "jobtui: this folder is too large to look for edits, which may take a minute to show here" >&2
}

# Edits that were sent were made on this node. Those in a folder of the user's were not, and other nodes have seen none.
shell_see_edits() (
  local folder
  folder=$(readlink "/proc/$inside_pid/cwd")
  if [[ -n ${shell_project:-} && $folder/ == "$(cd -P "$shell_project" && pwd)"/* ]]; then
    folder=$shell_project
  else
    cd "$folder" && shell_open_files
  fi
  ((${shell_nodes:-1} > 1)) && [[ -n ${SLURM_JOB_ID:-} ]] && inside_adopt || return 0
  srun --overlap --quiet --mem=0 --mpi=none --nodes="$shell_nodes" --ntasks="$shell_nodes" --ntasks-per-node=1 \
    --chdir="$folder" -Jjobtui-inside bash -c "$(declare -f shell_open_files); shell_open_files"
) </dev/null

# shell_command ENDING COMMAND...: runs it in a process group of its own. Both outputs end with ENDING and its status.
shell_command() {
  local ending=$1 input output copier group status
  shift
  : >"$shell_state/command.$ending"
  exec {input}< <(exec 2>/dev/null; shell_pass_input) # Slurm keeps a step for as long as anything holds its stderr
  exec {output}> >(exec cat {input}<&-) # a pipe, whatever the scheduler has made of stdout
  copier=$!
  set -m
  (
    export PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1}
    inside_become "$@"
  ) <&"$input" >&"$output" {input}<&- {output}>&- &
  group=$!
  set +m
  exec {input}<&-
  echo "$group" >"$shell_state/command.$ending"
  trap 'shell_signal "$ending" HUP; wait "$group" 2>/dev/null; shell_end_group "$group"; exit 129' HUP TERM
  wait "$group" 2>/dev/null
  status=$?
  shell_end_group "$group"
  rm -f "$shell_state/command.$ending"
  printf '\0%s%s\n' "$ending" "$status" >&"$output"
  printf '\0%s%s\n' "$ending" "$status" >&2
  exec {output}>&-
  while kill -0 "$copier" 2>/dev/null; do sleep 0.1; done
}

# What a command left running, such as the reader of a >(...), gets two seconds before each signal.
shell_end_group() {
  local signal tries
  for signal in HUP KILL; do
    for ((tries = 0; tries < 40; tries++)); do kill -0 -- "-$1" && sleep 0.05 || return 0; done
    kill -s "$signal" -- "-$1"
  done
} 2>/dev/null

# Each line of stdin is `data TEXT`, `end`, `signal NAME`, or `rest`, after which all is data.
shell_pass_input() {
  local line
  trap '' PIPE
  while IFS= read -r line; do
    case $line in
      'data '*) printf %b "${line#data }" ;;
      end) exec >/dev/null ;;
      'signal '*) shell_signal "$ending" "${line#signal }" ;;
      rest) exec cat ;;
    esac
  done
  shell_signal "$ending" HUP # the connection is lost
}

# shell_signal ENDING NAME
shell_signal() {
  local file=$shell_state/command.$1 group
  until read -r group <"$file" || [[ ! -e $file ]]; do sleep 0.1; done
  [[ -z $group ]] || kill -s "$2" -- "-$group"
} 2>/dev/null
