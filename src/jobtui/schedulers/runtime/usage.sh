# shellcheck shell=sh disable=SC2154
# Sampling what a task uses on this node. model/usage.py names the columns of the lines that it writes.
# The sampler is a process beside the task, so its variables are its own. It counts time in hundredths of a second.

jobtui_is_sampled=
jobtui_sampler=
jobtui_longest_pause=30 # seconds
jobtui_thrift=125       # a sample waits until the sampler will have lived this many times as long as it has computed
jobtui_thin_every=100   # samples

# What a scheduler's part may override.
jobtui_node_name() { echo "$JOBTUI_NODE_RANK"; }
jobtui_on_this_node() { cat; } # filters the names of /proc/PID/environ files
jobtui_sample_other_nodes() { :; }
jobtui_counting=rss # how memory is counted outside a cgroup. Polling adds up what processes share; `pss` does not.
jobtui_usage_file() {
  if [ -d "$JOBTUI_RUN/usage" ]; then
    echo "$JOBTUI_RUN/usage/${jobtui_workers:+$jobtui_group-}$jobtui_id"
  else # the run's folder is out of sight, so the file lasts only as long as the job
    echo "$jobtui_notes.usage"
  fi
}

# By this variable the task's processes are found that are not below its shell: daemons, and what srun starts.
jobtui_mark_task() {
  export jobtui_mark="$jobtui_host.${jobtui_script_pid:-$$}.$jobtui_position"
  [ -z "$jobtui_is_sampled" ] || jobtui_sample_other_nodes
}

jobtui_start_sampling() {
  [ -n "$jobtui_is_sampled" ] && [ -e /proc/self/stat ] || return 0
  (
    exec </dev/null >/dev/null 2>&1 7>&- 8>&-
    jobtui_keep_sampling "$$"
  ) &
  jobtui_sampler=$!
}

jobtui_stop_sampling() {
  [ -z "$jobtui_sampler" ] || { jobtui_kill_below "$jobtui_sampler"; wait "$jobtui_sampler"; } 2>/dev/null
  jobtui_sampler=
}

# Kills a process and its descendants. Unlike jobtui_signal_tree it starts no program, so a short job loses no time.
jobtui_kill_below() {
  kill -s STOP "$1" || return 0
  jobtui_children=
  read -r jobtui_children <"/proc/$1/task/$1/children"
  kill -s KILL "$1"
  for jobtui_child in $jobtui_children; do jobtui_kill_below "$jobtui_child"; done
}

# Sets root, task and mark to the first process, the id and the jobtui_mark of the task that runs now.
jobtui_find_task() {
  if [ -n "$jobtui_workers" ]; then
    read -r root position _ <"$jobtui_notes.task" && [ -n "$root" ] || return
    task=${jobtui_group}_$position
  else
    root=$jobtui_task_pid position=$jobtui_position task=$jobtui_id
    [ "$JOBTUI_NODES" = 1 ] || task=${task%-"$JOBTUI_NODE_RANK"}
  fi
  mark=$jobtui_host.$$.$position
}

# jobtui_keep_sampling PID: for as long as that process lives. A young task is sampled often.
jobtui_keep_sampling() {
  trap '' HUP INT QUIT TERM USR1 USR2 XCPU XFSZ # they are meant for the task
  export PATH="$jobtui_path" LC_ALL=C
  [ -z "$jobtui_cgroup" ] || jobtui_counting=cgroup
  node='' file='' followed='' lived=0 samples=0 nap=1
  while sleep "$nap" && kill -0 "$1"; do
    lived=$((lived + nap))
    jobtui_find_task || continue
    jobtui_flush_task
    [ "$root" = "$followed" ] || jobtui_follow_task || continue
    age=$((age + nap))
    nap=$((age < 6 ? 1 : age < 60 ? 2 : 5))
    if [ "$age" -ge "$due" ] && jobtui_can_afford_sample; then
      jobtui_take_sample
      pause=$((age / 4 + 2))
      due=$((age + (pause < jobtui_longest_pause ? pause : jobtui_longest_pause)))
    fi
  done
}

# So that other hosts see what a quiet task has written to its logs and its metric files.
# shellcheck disable=SC2034
jobtui_flush_task() {
  jobtui_flush "/proc/$root/fd/1" "/proc/$root/fd/2"
  [ -n "$jobtui_has_metric_files" ] && cd "/proc/$root/cwd" || return 0
  jobtui_position=$position jobtui_action=jobtui_flush
  jobtui_load_task && jobtui_metric_files
}

# shellcheck disable=SC2086
jobtui_follow_task() {
  read -r stat <"/proc/$root/stat" || return
  set -- ${stat##*) }
  followed=$root born=${20} last=${20} began='' age=0 due=2 nap=1
  cpu=0 cpu_peak=0 peak=0 trees='' written=0 wrote_at=-
  jobtui_forget_gpus
}

# shellcheck disable=SC2086
jobtui_can_afford_sample() {
  read -r stat </proc/self/stat
  set -- ${stat##*) }
  spent=$((${12} + ${13} + ${14} + ${15}))
  [ "$samples" = 0 ] || [ $(((spent + spent / samples) * jobtui_thrift)) -le $((lived * 100)) ]
}

jobtui_take_sample() {
  node=${node:-$(jobtui_node_name)} file=${file:-$(jobtui_usage_file)}
  marked=$(grep -lszxF "jobtui_mark=$mark" /proc/[0-9]*/environ | jobtui_on_this_node)
  # shellcheck disable=SC2046
  set -- $(jobtui_measure_processes)
  [ $# = 7 ] || return 0 # the task has ended
  jobtui_clock
  cpu=$((cpu + $2)) memory=$3 peak=$(($4 > peak ? $4 : peak)) trees=$6 pids=$7
  busy=$(($2 * 100 / ($1 - last + 1)))
  cpu_peak=$((busy > cpu_peak ? busy : cpu_peak))
  [ "$5" = "$written" ] || written=$5 wrote_at=$jobtui_now
  jobtui_sample_gpus $(($1 - last))
  last=$1 began=${began:-$((jobtui_now - ($1 - born) / 100))}
  [ $((samples % jobtui_thin_every)) != 0 ] || [ ! -s "$file" ] || jobtui_thin "$file"
  echo "$task $node $began $jobtui_now $(($1 - born)) $cpu $cpu_peak $memory $peak $wrote_at $gpu_columns $jobtui_counting" >>"$file"
  samples=$((samples + 1))
}

# Prints the time since boot, the CPU time since the last sample, the memory now and at its peak in MiB, the bytes of
# output so far, "PID:TIME," for each tree of processes, and the pids. A parent's time takes in its ended children's.
jobtui_measure_processes() {
  cat /proc/[0-9]*/stat /proc/self/stat | marked=$marked cgroup=$jobtui_cgroup awk -v root="$root" -v last="$last" \
    -v trees="$trees" -v counting="$jobtui_counting" '
    function read_numbers(file,   line, words) {
      split("", number)
      while ((getline line <file) > 0) { split(line, words); number[words[1]] = words[2] }
      close(file)
    }
    function is_below_own(pid) {
      while ((pid = parent[pid]) + 0 > 1) if (pid in is_own) return 1
      return 0
    }
    function tree_time(pid,   count, each, n, sum) {
      members[pid]
      count = split(children[pid], each)
      for (n = 1; n <= count; n++) sum += tree_time(each[n])
      return sum + time[pid]
    }
    # As the site enforces it. Under a cgroup the kernel takes back the pages of files, but not those in /dev/shm.
    function measure_memory(   pid, size, large, most, in_cgroup) {
      if (counting == "cgroup") {
        read_numbers(ENVIRON["cgroup"] "/memory.stat")
        in_cgroup = ("anon" in number) ? number["anon"] + number["shmem"] : number["total_rss"] + number["total_shmem"]
      }
      for (pid in members) {
        read_numbers("/proc/" pid "/status")
        size[pid] = ("RssAnon:" in number) ? number["RssAnon:"] + number["RssShmem:"] : number["VmRSS:"] + 0
        if (counting == "rss") size[pid] = number["VmRSS:"] + 0
        most = number["VmHWM:"] - (counting == "rss" ? 0 : number["RssFile:"])
        if (most > peak) peak = most
        large += size[pid] > LARGE
      }
      for (pid in members) {
        if (counting != "rss" && !in_cgroup && large > 1 && size[pid] > LARGE) { # they may share pages, and it takes time to find out
          read_numbers("/proc/" pid "/smaps_rollup")
          if ("Pss_Anon:" in number) size[pid] = number["Pss_Anon:"] + number["Pss_Shmem:"]
          else if ("Pss:" in number) size[pid] = number["Pss:"]
        }
        memory += size[pid]
        pids = pids pid ","
      }
      if (in_cgroup) memory = in_cgroup / 1024
      if (memory > peak) peak = memory
    }
    BEGIN { LARGE = 16384 }
    {
      pid = $1
      sub(/.*\) /, "") # the name may hold anything
      parent[pid] = $2; children[$2] = children[$2] " " pid; time[pid] = $12 + $13 + $14 + $15
      now = start[pid] = $20 + 0 # the last line is of cat, which has just started
    }
    END {
      if (!(root in time)) exit
      is_own[root]
      for (n = split(ENVIRON["marked"], each, /[^0-9]+/); n; n--) if (each[n] in time) is_own[each[n]]
      for (n = split(trees, each, /[:,]/) - 1; n > 0; n -= 2) before[each[n - 1]] = each[n]
      trees = ""
      for (pid in is_own) {
        if (is_below_own(pid)) continue
        sum = tree_time(pid)
        trees = trees sprintf("%s:%.0f,", pid, sum)
        if (!(pid in before) && start[pid] < last - 100) continue # an orphan, whose past is counted already
        if (sum > before[pid] + 0) cpu += sum - before[pid]
      }
      measure_memory()
      for (n = 1; n <= 2; n++) { read_numbers("/proc/" root "/fdinfo/" n); written += number["pos:"] }
      printf "%.0f %.0f %.0f %.0f %.0f %s %s\n", now, cpu, memory / 1024, peak / 1024, written, trees, pids
    }'
}

# Keeps the latest lines, the last of each start, and 200 that are spread over the whole time.
# The columns are running totals, so means and peaks lose nothing by it.
jobtui_thin() {
  thinned=${1%/*}/.thinned.$jobtui_id
  awk '
    NR == FNR { if (NR == 1) first = $4; span = $4 - first; last[$1 " " $3] = lines = NR; next }
    FNR > lines - 40 || FNR == last[$1 " " $3] || $4 - kept >= span / 200 { print; kept = $4 }
  ' "$1" "$1" >"$thinned" && mv -f "$thinned" "$1"
}
