# shellcheck shell=bash
# Runs in a job, on its node. The job's folder and environment are read from one of its processes, so they are those
# that its setup made, and no copy of them lies in a file or stands on a command line.

inside_signs=()       # NAME=VALUE, all of which the job's processes have
inside_has_runtime=   # jobtui's runtime marks the processes of its setup and its command
inside_workdir=       # for when no process can be read

# inside_read PID: sets `entries` and `stage`, which is lower the more a process is the user's own program.
# It fails for a process of another job, or of a visit.
inside_read() {
  local entry sign matches=0 is_contained=
  entries=() stage=3
  while IFS= read -r -d '' entry; do
    entries+=("$entry")
    case $entry in
      JOBTUI_INSIDE=?* | _CONDOR_JOB_PIDS=?*) return 1 ;;
      JOBTUI_STAGE=command) stage=1 ;;
      JOBTUI_STAGE=setup) stage=2 ;;
      SINGULARITY_CONTAINER=?*) is_contained=1 ;;
    esac
    for sign in "${inside_signs[@]}"; do
      [[ $entry != "$sign" ]] || matches=$((matches + 1))
    done
  done <"/proc/$1/environ"
  [[ -z $is_contained || -n ${SINGULARITY_CONTAINER:-} ]] || stage=0
  ((matches >= ${#inside_signs[@]}))
}

# inside_scan LOWEST-STAGE: keeps the best process in inside_pid, inside_stage, inside_entries and inside_folder.
# What a shell exports shows only in the programs that it starts, so those come before it, and of those the oldest.
# A job's programs may be gone in an instant, so this starts none itself, and reads the new ones first.
inside_scan() {
  local process pid new=() old=() entries stage best='' rank stat fields
  for process in /proc/[0-9]*; do
    [[ -O $process ]] && pid=${process#/proc/} || continue
    if [[ -n ${seen[pid]:-} ]]; then old+=("$pid"); else new+=("$pid"); fi
    seen[pid]=1
  done
  inside_pid=
  for pid in "${new[@]}" "${old[@]}"; do
    inside_read "$pid" && ((stage >= $1)) && read -r stat <"/proc/$pid/stat" || continue
    # shellcheck disable=SC2206
    fields=(${stat##*) })
    case $stat in *'(sh) '* | *'(bash) '* | *'(dash) '* | *'.sh) '* | *'(slurm_script) '*) rank=1 ;; *) rank=0 ;; esac
    printf -v rank %s%s%020d "$stage" "$rank" "${fields[19]}"
    [[ -z $best || $rank < $best ]] && { ((stage == 0)) || cd -P "/proc/$pid/cwd"; } || continue
    best=$rank inside_pid=$pid inside_stage=$stage inside_entries=("${entries[@]}") inside_folder=$PWD
  done
  [[ $best == [012]* ]] || [[ $best == 30* && -z $inside_has_runtime ]]
} 2>/dev/null

# A job that has just started, or whose script is between two programs, is given a moment.
inside_find() {
  local tries seen=()
  for ((tries = 0; tries < 20; tries++)); do
    inside_scan "$1" || [[ ! -e /proc/self/environ ]] && return
    sleep 0.1
  done
}

# Gives this shell the folder and environment that were found, but for what belongs to this terminal and connection.
inside_adopt() {
  local inside_entry inside_name
  if [[ -z $inside_pid ]]; then
    echo "jobtui: no process of the job could be read, so its variables may be missing here" >&2
    cd -- "${inside_workdir:-.}" || :
    return
  fi
  cd -- "$inside_folder" || :
  unset "${!SLURM_@}" "${!SRUN_@}" "${!PMI@}" # those of this visit's own step would mislead srun or an MPI program
  for inside_entry in "${inside_entries[@]}"; do
    inside_name=${inside_entry%%=*}
    case $inside_name in
      _ | PWD | OLDPWD | SHLVL | TERM | COLUMNS | LINES | SSH_* | IFS) ;;
      SLURM_MEM_PER_* | SLURM_TRES_PER_TASK | SLURM_CPU_BIND*) ;; # in a job that is submitted from here, srun would abort
      BASH_FUNC_*)
        inside_name=${inside_name:10:${#inside_name}-12} # it ends in %% or ()
        eval "$inside_name ${inside_entry#*=}" && export -f "${inside_name?}"
        ;;
      *) export "${inside_entry?}" ;;
    esac 2>/dev/null
  done
}

inside_adopt_on_host() { inside_find 1; inside_adopt; }

# inside_run [COMMAND... | --text TEXT]: becomes it, or a shell; in the job's container if it has one that can be entered.
inside_run() { inside_find 0; inside_become "$@"; }

inside_become() {
  local enter=()
  if [[ -n $inside_pid && $inside_stage == 0 ]]; then
    enter=("$(command -v nsenter)" --target "$inside_pid" --user --mount --preserve-credentials --root --wd)
    if ! "${enter[@]}" /bin/sh -c : </dev/null 2>/dev/null; then
      echo "jobtui: this site's containers cannot be entered, so this is the node outside the job's container" >&2
      enter=()
      inside_find 1
    fi
  fi
  inside_adopt
  inside_keep_busy "$#"
  if (($# == 0)); then
    [[ ${#enter[@]} == 0 || -x /proc/$inside_pid/root$SHELL ]] || SHELL=/bin/sh
    set -- "${SHELL:-/bin/sh}"
  fi
  [[ $1 != --text ]] || set -- "$([[ ${#enter[@]} == 0 ]] && echo "$BASH" || echo /bin/sh)" -c "$2"
  inside_exec "${enter[@]}" "$@"
}

# Slurm 26.05 may start a step with SIGINT ignored. No shell can undo that, and Ctrl-C would do nothing.
inside_exec() {
  local name mask restoring=(/usr/bin/env '--default-signal=INT,QUIT')
  while read -r name mask && [[ $name != SigIgn: ]]; do :; done 2>/dev/null </proc/self/status
  if ((16#0${mask: -1} & 2)) && "${restoring[@]}" "$BASH" -c : 2>/dev/null; then
    # shellcheck disable=SC2016
    exec "${restoring[@]}" "$BASH" -c 'exec "$@"' bash "$@"
  fi
  exec "$@"
}

# inside_aside COMMAND...: in the background, but neither as a child of this shell nor in its process group.
inside_aside() { (set -m; "$@" </dev/null >/dev/null 2>&1 &); }

# HTCondor lets a visit keep the slot after the job has ended.
inside_end_with_job() { [ -z "${_CONDOR_JOB_PIDS:-}" ] || inside_aside inside_outlast_job; }

inside_outlast_job() {
  while [ -e "/proc/${_CONDOR_JOB_PIDS%% *}" ] && [ -e "/proc/$$" ]; do sleep 1; done
  kill -s HUP "$$"
}

# inside_keep_busy WORDS: the job of a `jobtui shell` ends when it is idle. A command is at work for as long as it runs.
# A shell, which has 0 words, is at work while it has a child or its terminal is in use.
inside_keep_busy() {
  local visitor=$BASHPID terminal=
  [[ -n ${JOBTUI_SHELL:-} ]] || return 0
  unset JOBTUI_SHELL # a job that is submitted from here is no shell
  [[ ! -t 0 ]] || terminal=$(tty)
  inside_aside inside_mark_work "$visitor" "$1" "${terminal:-/dev/null}"
}

inside_mark_work() {
  local state=$JOBTUI_RUN/shell children used last_used PATH=$PATH:/usr/bin:/bin
  while [[ -e /proc/$1 ]]; do
    [[ -e /proc/$inside_pid ]] || { kill -s HUP -- "-$1" || kill -s HUP "$1"; return; } # the job has ended
    if (($2 == 0)); then
      [[ ! -e $state/idle ]] || { printf '\n%s\n' "$(<"$state/idle")" >"$3"; kill -s HUP "$1"; return; }
      children=$(cat "/proc/$1"/task/*/children || pgrep -P "$1")
      last_used=$used used=$(stat -c %X.%Y "$3")
    fi
    [[ $2 == 0 && -z $children && $used == "$last_used" ]] || true >"$state/busy"
    sleep 1
  done
}

inside_sshd() { PATH=/usr/sbin:/usr/local/sbin:$PATH command -v sshd; }

# inside_serve_ssh yes|no: an sshd for one connection, on stdin and stdout, which forwards ports or does not.
# It opens no port. The first two lines of stdin are its host key and the one key that it lets in.
inside_serve_ssh() {
  folder=$(mktemp -d /tmp/jobtui-XXXXXXXX) || exit
  trap 'rm -rf "$folder"' EXIT
  trap 'kill "$server" 2>/dev/null; exit 1' HUP INT TERM
  read -r host_key && read -r user_key || exit
  (umask 077 && echo "$host_key" | tr '|' '\n' >"$folder/host") || exit
  # With another HOME, the shell that starts a session reads none of the user's files, whose output would break rsync.
  echo "environment=\"HOME=$folder\" $user_key" >"$folder/user"
  { declare -f; declare -p "${!inside_@}"; printf 'HOME=%q\n' ~; echo inside_ssh_session; } >"$folder/session"
  for sftp in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh /usr/libexec; do
    [ ! -x "$sftp/sftp-server" ] || break
  done
  cat >"$folder/config" <<END
HostKey $folder/host
AuthorizedKeysFile $folder/user
AuthenticationMethods publickey
PermitUserEnvironment yes
StrictModes no
UseDNS no
PrintMotd no
PrintLastLog no
LogLevel ERROR
AllowTcpForwarding $1
AllowStreamLocalForwarding $1
Subsystem sftp $sftp/sftp-server
ForceCommand exec env JOBTUI_INSIDE=1 $BASH --norc $folder/session
END
  { "$(inside_sshd)" -i -e -f "$folder/config" <&9 9<&- & } 9<&0
  server=$!
  wait "$server"
}

# What that sshd runs for each shell, command or transfer. They stay outside a container, which may lack rsync.
# An editor's terminal is a place to submit from too, so it knows its job but not what that job asked for.
inside_ssh_session() {
  inside_adopt_on_host
  unset "${!SLURM_ARRAY_@}" "${!SLURM_NTASKS@}" "${!SLURM_CPUS_PER_@}" "${!SLURM_GPUS_PER_@}" SLURM_{NPROCS,GPUS,DISTRIBUTION}
  unset SLURM_{TASK_PROLOG,THREADS_PER_CORE,RESTART_COUNT}
  inside_keep_busy "${#SSH_ORIGINAL_COMMAND}"
  [ -n "${SSH_ORIGINAL_COMMAND:-}" ] || exec "${SHELL:-/bin/sh}"
  inside_command=$SSH_ORIGINAL_COMMAND
  unset SSH_ORIGINAL_COMMAND
  eval "$inside_command"
}
