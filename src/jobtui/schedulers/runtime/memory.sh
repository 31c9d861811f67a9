# shellcheck shell=sh
# Evidence that a task ran out of memory: the kernel's count of its kills, or the last lines of the task's log.

jobtui_memory_pattern=  # where the task is to be tried again with more
jobtui_memory_lines=100 # of each log, that are searched
jobtui_gpu_pattern='cuda|cublas|cudnn|(^|[^a-z])(gpu|hip)|rocm|resource_exhausted|torch.outofmemory'
jobtui_kills_file='' jobtui_kills=0
jobtui_cgroup=          # the job's own, where it has one

# What a scheduler's part may override.
jobtui_is_job_cgroup() { return 1; }

# Where a machine has both versions, the first holds the memory.
jobtui_find_cgroup() {
  [ ! -r /proc/self/cgroup ] || while IFS=: read -r _ jobtui_name jobtui_file; do
    case ,$jobtui_name, in
      ,,) jobtui_take_cgroup "/sys/fs/cgroup$jobtui_file" memory.events ;;
      *,memory,*) jobtui_take_cgroup "/sys/fs/cgroup/memory$jobtui_file" memory.oom_control && break ;;
    esac
  done </proc/self/cgroup
}

jobtui_take_cgroup() {
  [ ! -r "$1/$2" ] || jobtui_kills_file=$1/$2
  if jobtui_is_job_cgroup "$1"; then jobtui_cgroup=${1%%/step_*}; else jobtui_cgroup=; fi
}

jobtui_count_kills() {
  [ -z "$jobtui_kills_file" ] || while IFS=' ' read -r jobtui_name jobtui_count; do
    [ "$jobtui_name" != oom_kill ] || jobtui_kills=$jobtui_count
  done <"$jobtui_kills_file"
} 2>/dev/null

# Whether the kernel has made a kill since they were last counted, and it was of this task. In the job's own cgroup that
# is any kill, also one that a pipe or a parent has hidden. Elsewhere jobtui_status must tell of it.
jobtui_was_killed_for_memory() {
  [ "$jobtui_status" = 137 ] || [ -n "$jobtui_cgroup" ] || return 1
  set -- "$jobtui_kills"
  jobtui_count_kills
  [ "$jobtui_kills" -gt "$1" ]
}

jobtui_log_size() { if [ -f "$1" ]; then wc -c <"$1"; else echo 0; fi; }

jobtui_log_since() { [ ! -f "$1" ] || tail -c "+$(($2 + 1))" "$1" | tail -n "$jobtui_memory_lines"; }

jobtui_begin_minding_memory() {
  jobtui_count_kills
  [ -n "$jobtui_memory_pattern" ] || return 0
  jobtui_stdout_size=$(PATH=$jobtui_path jobtui_log_size "$jobtui_stdout")
  jobtui_stderr_size=$(PATH=$jobtui_path jobtui_log_size "$jobtui_stderr")
}

# Of the attempt that has just ended.
jobtui_ran_out_of_memory() {
  jobtui_was_killed_for_memory && return
  [ "$jobtui_status" != 0 ] || return 1
  [ -n "$jobtui_memory_pattern" ] && (
    PATH=$jobtui_path
    { jobtui_log_since "$jobtui_stdout" "$jobtui_stdout_size"; jobtui_log_since "$jobtui_stderr" "$jobtui_stderr_size"; } |
      grep -aEi -e "$jobtui_memory_pattern" | grep -aEiv "$jobtui_gpu_pattern" >/dev/null
  )
}
