# shellcheck shell=bash
# Preparing what a run needs of the shelf. prepare.sh sets these, has a function for each need, and calls `prepare`:
#   check      at the submit: links the items, and exits with 10 if one is not ready
#   fetch      on the login node: downloads
#   build      in a job: downloads what is still missing, and installs
#   pack       on the login node: builds what is for sandboxes, each by a job that does `here NEED`
#   is_ready   whether nothing is left to do
#   fail WHY   notes that the build has failed, unless that is known
# While an item is made it has work/, where `fetched` marks that the downloads are complete.

run='' run_id='' shelf='' site='' nodes_have_internet=''
needs=()
jobtui_path=$PATH:/usr/bin:/bin
not_ready=10

# What a need's function may set.
forget_need() {
  link='' kind='' installer='' about='' recipe='' file='' top='' setup='' workdir=. alias='' is_for_sandbox=''
  is_packed='' # its tasks share no files with the shelf, which then keeps only an archive
  digest='' for_pip='' variables=''
  secrets='' # the line that loads them, as for a private index
  inputs=() outside=() outside_copies=() projects=() packages=()
}

say() { echo "jobtui: $*"; }
refuse() { echo "jobtui: error: $*"; exit 1; }
sha256() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }
code_folder() { echo "${top:+$run/$top}/"; }

# each_need COMMAND...: it stops at the first that fails.
each_need() {
  local need
  for need in "${needs[@]}"; do
    forget_need && "$need"
    item=$(readlink "$run/prepared/$link")
    ("$@") || return
  done
}

# What is installed from elsewhere on the cluster may change too.
describe_outside() {
  local path named
  for path; do
    if [ -d "$path" ]; then
      find "$path/" \( -name '.?*' -o -name build -o -name '*.egg-info' -o -name __pycache__ \) -prune -o -type f \
        -exec cksum {} + | LC_ALL=C sort
    elif [ -f "$path" ] && [[ ${described:-} != *"<$path>"* ]]; then
      described+="<$path>" && cksum <"$path"
      while read -r named; do
        [[ $named == /* ]] && describe_outside "$named" || describe_outside "${path%/*}/$named"
      done < <(LC_ALL=C sed -En 's/^ *(-[rc]|--requirement|--constraint)[ =]*([^[:space:]]+).*/\2/p' "$path")
    fi
  done
  return 0
}

sums_of_inputs() { sha256 "${inputs[@]/#/./}" | sha256; }

# An item's name holds all that decides what is in it.
name_of_software() {
  cd "$(code_folder)" || return
  [ -z "$digest" ] || [ "$(sha256 <"$file" | cut -c1-64)" = "$digest" ] ||
    refuse "$about changed while the run was submitted; submit it again" >&2
  local sums python=''
  sums=$(sums_of_inputs) && echo "$sums" >"$run/prepared/$link.sums" || return
  case $installer in pip | uv) python=$(readlink -f "$(command -v python3)" 2>/dev/null) ;; esac
  echo "software-$(echo "$recipe $is_packed $(uname -m) $python $sums $(describe_outside "${outside[@]}")" | sha256 | cut -c1-16)"
}

link_item() {
  cd "$run" || return
  [ -z "$item" ] || return 0 # data, or an earlier occurrence's
  mkdir -p prepared && name=$("name_of_$kind") && item=$shelf/$name && jobtui_use "$item" "$run" "$run_id" "$link" || return
  [ -s "$item/about" ] || printf '%s\n' "$about" >"$item/about"
  [ -z "$alias" ] || { mkdir -p "${alias%/*}" && ln -sfn "$item/content/image.sif" "$alias"; }
}

is_ready() {
  case $kind:$is_packed in
    data:*) jobtui_refresh "$item/content.tar" && [ -s "$item/content.tar" ] ;;
    software:) jobtui_is_whole "$item" && { [ ! -L "$item/content/env/bin/python" ] || [ -e "$item/content/env/bin/python" ]; } ;;
    *) jobtui_is_whole "$item" ;;
  esac
}

# report STATE WORDS [EXIT-CODE]: a line of the journal, as if the build were a job. The count orders the lines.
report() {
  local journal=$run/journal/build.jsonl now
  now=$(date +%s)
  touch "$journal"
  printf '{"id":"build","state":"%s","reason":"%s","started":%s,"restart":%s,"node":"%s"%s}\n' "$1" "$2" "$now" \
    "$(($(wc -l <"$journal")))" "$(uname -n)" "${3:+,\"exit_code\":$3,\"ended\":$now}" >>"$journal"
}

# unless_cancelled COMMAND...: no scheduler ends what runs on a login node.
unless_cancelled() {
  ("$@") &
  local worker=$! status
  (
    while sleep 2 && kill -0 "$worker"; do
      jobtui_flush "$run/logs/build.out"
      kill -0 "$$" && ! jobtui_exists "$run/cancelled" || jobtui_signal_tree KILL "$worker"
    done
  ) >/dev/null 2>&1 &
  wait "$worker" 2>/dev/null
  status=$?
  kill -KILL "$!" 2>/dev/null && wait "$!" 2>/dev/null
  return "$status"
}

enter_item() {
  work=$item/work content=$item/content
  [ -z "$is_packed" ] || content=$(jobtui_padded "$work") || exit
  source=$content/source env=$content/env
}

# The user's text runs in a shell of its own, since a variable such as `work` would lead this one to delete their files.
# Only exported variables with capitals come back, and this script uses none of its own like that.
run_setup() {
  local settings
  mkdir -p "$work/tmp" && settings=$(settings_after_setup) || exit
  # shellcheck disable=SC2046
  unset $(exported_names) 2>/dev/null
  eval "$settings"
  export TMPDIR=$work/tmp XDG_CACHE_HOME=$work/cache NO_COLOR=1 # a node may have no home
  unset VIRTUAL_ENV PYTHONHOME
  cd "$work" || exit
}

exported_names() {
  local name
  for name in $(compgen -e); do
    [[ ! $name =~ ^[[:upper:]_][[:upper:]0-9_]+$|_proxy$ || $name =~ ^(BASH.*|SHELLOPTS|PWD|OLDPWD|IFS)$ ]] || echo "$name"
  done
}

# Many sites define `module` for login shells only.
settings_after_setup() {
  set -- "$setup" "$secrets" "$(code_folder)$workdir" "$work"
  {
    if [[ $setup =~ (module|ml)\  ]] && ! command -v module >/dev/null; then
      # shellcheck disable=SC1090
      for script in /etc/profile.d/*.sh; do [ ! -r "$script" ] || . "$script" >/dev/null 2>&1; done
    fi
    cd "$3" 2>/dev/null || cd "$4" || exit
    eval "$2"
    eval "$1"
  } >&2
  set +eux
  for name in $(exported_names); do printf 'export %s=%q\n' "$name" "${!name}"; done
}

# The marker holds a count, since a purge may take downloads too while the job waits.
count_work() { find "$work" "$content" -name fetched -prune -o -print 2>/dev/null | wc -l; }

fetch_item() {
  is_ready && return
  if [ "$kind" = data ]; then
    say "packing $about for nodes that share no files"
    tar -cf "$item/content.tar.new" -C "$item" content && mv "$item/content.tar.new" "$item/content.tar"
    return
  fi
  enter_item
  jobtui_refresh "$work/fetched"
  [ "$(cat "$work/fetched" 2>/dev/null)" != "$(count_work)" ] || return 0
  say "downloading for $about, on $(uname -n)"
  jobtui_discard "$item" && jobtui_remove "$work" && mkdir -p "$work" "$content" || return
  if ([ "$kind" != software ] || copy_source) && (run_setup && "fetch_$installer"); then
    if [ -e "$content/image.sif" ]; then finish_item; else count_work >"$work/fetched"; fi
  else
    give_item_up
  fi
}

give_item_up() {
  jobtui_discard "$item"
  jobtui_remove "$work"
  return 1
}

build_item() {
  fetch_item || return
  is_ready && return
  enter_item
  rm "$work/fetched" || return # from here on, a killed build leaves something that cannot be gone on with
  if [ -n "$is_packed$is_for_sandbox" ]; then build_elsewhere; else install_item; fi || { give_item_up; return; }
  finish_item
}

pack_item() { [ -z "$is_packed$is_for_sandbox" ] && [ "$kind" != data ] || build_item; }

finish_item() { jobtui_remove "$work" && jobtui_seal "$item" && say "$about is ready"; }

install_item() (
  say "installing $about, on $(uname -n)"
  run_setup && "install_$installer" && { [ "$kind" != software ] || finish_software; }
)

# The downloads go to a job in one archive, and the result comes back in another. submit.sh runs that job.
build_elsewhere() {
  jobtui_note_place "$content" && (cd "$content" && jobtui_archive "$work/jobtui-work.tar" .) || return
  report running "waiting for a node"
  sh "$run/submit.sh" on_a_node "${link//-/_}" "$work" && [ -s "$work/jobtui-built.tar" ] || return
  mkdir -p "$item/content" || return
  if [ "$kind" = image ]; then
    tar -xf "$work/jobtui-built.tar" -C "$item/content" ./image.sif
  else
    mv "$work/jobtui-built.tar" "$item/content/software.tar" && ln -sf content/software.tar "$item/content.tar"
  fi
}

# HTCondor holds a job that lacks an output, so a failure leaves an empty one.
build_here() {
  local here=$PWD
  : >jobtui-built.tar
  forget_need && "$1"
  item=$here/jobtui-item is_packed=1 secrets=${secrets:+"jobtui_folder=\$here $secrets"} top='' workdir=$here
  enter_item
  mkdir -p "$content" && tar -xf jobtui-work.tar -C "$content" && rm jobtui-work.tar && jobtui_settle_in "$content" &&
    install_item && jobtui_note_place "$content" && cd "$content" && jobtui_archive "$here/jobtui-built.tar" .
}

# An item that is ready needs no lock, and so no wait.
locked() { is_ready || jobtui_with_lock "$item" unless_cancelled "$1"; }

# stage WORDS FUNCTION: its output is the build's log.
stage() {
  report running "$1"
  trap 'report failed stopped 143; exit 143' TERM # what it has started ends within seconds
  each_need locked "$2" </dev/null >>"$run/logs/build.out" 2>&1 &
  wait "$!" && return
  : >"$run/helper-failed"
  report failed "$1" 1
  exit 1
}

last_state() { tail -n 1 "$run/journal/build.jsonl" 2>/dev/null | cut -d'"' -f8; }

# HTCondor gives a job none of the user's variables, and a job's ad is no place for an index's password.
keep_environment() {
  local name pattern='^((PIP|UV|CONDA|MAMBA|PIXI|APPTAINER|SINGULARITY|SSL_CERT|REQUESTS_CA)_.*|CONDARC|(LD_LIBRARY_|MODULE)?PATH|HOME|.*_(proxy|PROXY))$'
  for name in $(compgen -e); do
    [[ ! $name =~ $pattern ]] || printf 'export %s=%q\n' "$name" "${!name}"
  done | (umask 077 && cat >"$run/prepared/environment")
}

prepare() {
  # shellcheck disable=SC1091
  [ ! -r "$run/prepared/environment" ] || . "$run/prepared/environment"
  jobtui_know_tools
  case $1 in
    check)
      each_need link_item || exit 1
      each_need is_ready || { report pending "about to start" && exit $not_ready; }
      ;;
    fetch)
      [ -n "$nodes_have_internet" ] || stage downloading fetch_item
      [ "$(last_state)" = completed ] || report pending "waiting for a node"
      ;;
    build) stage installing build_item && report completed "" 0 ;;
    pack) stage installing pack_item && report pending "waiting for a node" ;;
    here) build_here "$2" 2>&1 ;;
    is_ready) each_need is_ready ;;
    fail) : >"$run/helper-failed" && { [ "$(last_state)" = failed ] || report failed "$2" 1; } ;;
    keep_environment) keep_environment ;;
  esac
}
