# shellcheck shell=sh
# A task's use of what its run has prepared. shelf.sh describes the items, and data.sh gives it its data.

jobtui_software=     # its link in the run's folder
jobtui_is_in_place=  # its file is not in the upload, so the user's own packages are where they were installed from
jobtui_setup_lock=   # setup installs packages, so one task runs it before the others do
jobtui_own_packages() { :; }

# jobtui_find_content LINK: sets jobtui_content. Counting an item's files takes a while, so a run's tasks share a count.
jobtui_find_content() {
  [ -z "${jobtui_sandbox:-}" ] || { jobtui_unpack_content "$1"; return; }
  jobtui_refresh "$JOBTUI_RUN/prepared/$1" "$JOBTUI_RUN/prepared/$1.seen"
  jobtui_item=$(PATH=$jobtui_path readlink "$JOBTUI_RUN/prepared/$1") ||
    { jobtui_say "the ${1%%-*} of this job was never prepared; only jobtui can submit it"; return 1; }
  jobtui_content=$jobtui_item/content
  (
    PATH=$jobtui_path seen=$JOBTUI_RUN/prepared/$1.seen
    jobtui_exists "$jobtui_item/ready" && [ -n "$(find "$seen" -mmin -10 2>/dev/null)" ] && exit
    jobtui_is_whole "$jobtui_item" && { touch "$seen" 2>/dev/null || :; }
  ) || { jobtui_say "files of $jobtui_item are missing, as after a purge; a rerun prepares it again"; return 1; }
}

jobtui_unpack_content() {
  jobtui_content=$jobtui_sandbox/.jobtui-prepared/$1/content
  case $1 in software-*) jobtui_content=$(PATH=$jobtui_path jobtui_padded "${jobtui_content%/*}") || return ;; esac
  (
    PATH=$jobtui_path archive=$jobtui_sandbox/jobtui-$1.tar mark=$jobtui_sandbox/.jobtui-prepared/$1/ready
    [ ! -e "$mark" ] || exit 0
    [ -s "$archive" ] || { jobtui_say "the ${1%%-*} of this job was never prepared; only jobtui can submit it"; exit 1; }
    case $1 in
      software-*) mkdir -p "$jobtui_content" && jobtui_unpack "$archive" "$jobtui_content" && jobtui_settle_in "$jobtui_content" ;;
      *) mkdir -p "${mark%/*}" && jobtui_unpack "$archive" "${mark%/*}" ;;
    esac && chmod -R a-w "$jobtui_content" && rm "$archive" && : >"$mark"
  )
}

# It comes after setup, whose modules would otherwise put another Python first.
jobtui_enter_software() {
  [ -n "$jobtui_software" ] || return 0
  jobtui_find_content "$jobtui_software" || return
  export JOBTUI_CODE="${JOBTUI_PROJECT:-}"
  [ -z "$jobtui_is_in_place" ] || JOBTUI_CODE=
  unset PYTHONHOME VIRTUAL_ENV
  export PATH="$jobtui_content/env/bin:$PATH"
  # shellcheck disable=SC1091
  . "$jobtui_content/activate"
  hash -r 2>/dev/null
  return 0
}

# What the build added to the code is no result of the task, and gives way to a file of the user's.
jobtui_give_generated() (
  PATH=$jobtui_path
  cd "$jobtui_content/generated" || exit
  find . -type f | while IFS= read -r file; do
    cd "$JOBTUI_CODE/${file%/*}" 2>/dev/null || continue
    [ ! -f "${file##*/}" ] || [ -L "${file##*/}" ] || continue
    [ ! -L "${file##*/}" ] || [ "$(readlink "${file##*/}")" != "$jobtui_content/generated/$file" ] || continue
    ln -sf "$jobtui_content/generated/$file" "${file##*/}" && jobtui_note_input "${file##*/}" || exit
  done
)

# Setup may make an environment that tasks share. The first task gets to do that alone, and any other run waits for it.
jobtui_before_setup() {
  jobtui_held_lock=
  [ -n "$jobtui_setup_lock" ] && [ -z "${jobtui_sandbox:-}" ] && ! jobtui_exists "$JOBTUI_RUN/set-up.$jobtui_setup_lock" || return 0
  jobtui_held_lock=${JOBTUI_RUN%/*}/.setup.$jobtui_setup_lock
  if PATH=$jobtui_path jobtui_take_lock "$jobtui_held_lock" "$JOBTUI_RUN/set-up.$jobtui_setup_lock"; then
    (PATH=$jobtui_path jobtui_show_life "$jobtui_held_lock" &) # so that a `wait` in setup does not wait for it
  else
    jobtui_held_lock=
  fi
}

jobtui_after_setup() {
  [ -n "${jobtui_held_lock:-}" ] || return 0
  [ "$jobtui_status" != 0 ] || : >"$JOBTUI_RUN/set-up.$jobtui_setup_lock"
  PATH=$jobtui_path rm -rf "$jobtui_held_lock"
  jobtui_held_lock=
}

# jobtui_put_first FOLDER: the job installs it, but an environment that outlives a run holds that run's copy.
# A package with compiled parts works only as it was installed.
jobtui_put_first() {
  set -- "$JOBTUI_PROJECT/$1"
  [ -d "$1" ] && ! PATH=$jobtui_path grep -qsiE 'ext[-_]modules|cmake|scikit.build|meson|maturin' "$1/pyproject.toml" "$1/setup.py" || return 0
  [ ! -d "$1/src" ] || [ -e "$1/src/__init__.py" ] || set -- "$1/src"
  export PYTHONPATH="$1${PYTHONPATH:+:$PYTHONPATH}"
}
