# shellcheck shell=sh disable=SC2154
# The sampler's part for GPUs. It shares the variables of usage.sh.

jobtui_gpus=           # how many the spec asks for on a node
jobtui_gpu_patience=10 # seconds that a GPU tool may take

# What a scheduler's part may override: the numbers or UUIDs of the GPUs that it gave to the job, with commas.
jobtui_given_gpus() { :; }

jobtui_forget_gpus() { gpu_ids='' gpu_path='' gpu_peak=- gpu_work=0 gpu_span=0 gpu_idle=''; }

# jobtui_sample_gpus TIME: sets gpu_columns. What the tool says now stands for the time since the last sample.
jobtui_sample_gpus() {
  gpu_columns="- - $gpu_peak - $gpu_work $gpu_span -"
  gpu_ids=${gpu_ids:-$(jobtui_given_gpus)}
  [ -n "$jobtui_gpus$gpu_ids" ] || return 0
  [ -n "$gpu_path" ] || jobtui_learn_task_environment
  # shellcheck disable=SC2046
  set -- "$1" $(jobtui_ask_gpus | jobtui_read_gpus $((($1 + 50) / 100)))
  [ $# = 5 ] || return 0
  [ "$2" = - ] || gpu_work=$((gpu_work + $2 * $1 / 100)) gpu_span=$((gpu_span + $1)) gpu_idle=$5
  [ "$3" = - ] || { [ "$gpu_peak" != - ] && [ "$gpu_peak" -ge "$3" ]; } || gpu_peak=$3
  # shellcheck disable=SC2034
  gpu_columns="$2 $3 $gpu_peak $4 $gpu_work $gpu_span $5"
}

# The task's setup may have put the tools on PATH. Where the scheduler names no GPUs, the task may have chosen some.
jobtui_learn_task_environment() {
  [ -n "$marked" ] && variables=$(tr '\0' '\n' <"${marked##*"$jobtui_newline"}") || return 0
  gpu_path=$(printf '%s\n' "$variables" | sed -n 's/^PATH=//p' | head -n 1)
  [ -n "$gpu_ids" ] || gpu_ids=$(printf '%s\n' "$variables" |
    sed -En 's/^(CUDA|ROCR|HIP)_VISIBLE_DEVICES=$/none/p; s/^(CUDA|ROCR|HIP)_VISIBLE_DEVICES=//p' | head -n 1)
}

jobtui_ask_gpus() {
  PATH=$PATH${gpu_path:+:$gpu_path}:/opt/rocm/bin
  set -- timeout -s KILL "$jobtui_gpu_patience"
  case $gpu_ids in
    MIG-*) "$@" nvidia-smi --query-compute-apps=pid,used_memory --format=csv,noheader,nounits ;;
    *)
      "$@" nvidia-smi --query-gpu=index,uuid,utilization.gpu,memory.used,memory.total --format=csv,noheader,nounits ||
        "$@" rocm-smi --showuse --showmeminfo vram --csv
      ;;
  esac
}

# jobtui_read_gpus SECONDS: of the job's GPUs, the mean use in percent, the MiB used and in all on the fullest, and
# the seconds that each has been idle. What a tool does not know, such as "[N/A]", becomes a dash.
jobtui_read_gpus() {
  awk -F ' *, *' -v ids="$gpu_ids" -v pids=",$pids" -v idle="$gpu_idle" -v seconds="$1" '
    function is_number(text) { return text ~ /^[0-9]+(\.[0-9]+)?$/ }
    function under(heading) { return (heading in column) ? $(column[heading]) : "" }
    function in_mib(bytes) { return is_number(bytes) ? int(bytes / 1048576) : "" }
    function add(place, name, percent, mib, all_mib) {
      listed++; index_of[listed] = place; uuid[listed] = name
      use[listed] = percent; used[listed] = mib; total[listed] = all_mib
    }
    function is_given(gpu,   n) {
      for (n in given) if (is_number(given[n]) ? given[n] + 0 == index_of[gpu] : index(uuid[gpu], given[n]) == 1) return 1
      return 0
    }
    function known(value) { return is_number(value) ? sprintf("%.0f", value) : "-" }
    { sub(/\r$/, "") }
    # A slice has no figure of its own for use, and its memory is that of the processes on it.
    ids ~ /^MIG-/ { if (index(pids, "," $1 ",") && is_number($2)) memory += $2; next }
    NF == 5 && is_number($1) { add($1 + 0, $2, $3, $4, $5) }
    $1 == "device" { for (n = 1; n <= NF; n++) column[tolower($n)] = n }
    $1 ~ /^card[0-9]+$/ {
      add(substr($1, 5) + 0, "", under("gpu use (%)"), in_mib(under("vram total used memory (b)")),
        in_mib(under("vram total memory (b)")))
    }
    END {
      count = split(ids, given, /, */)
      # A cgroup hides the other GPUs and numbers the rest from 0.
      sees_only_own = !count || (listed <= count && ids ~ /^[0-9,]+$/)
      split(idle, was_idle, ",")
      idle = ""
      for (gpu = 1; gpu <= listed; gpu++) {
        if (!sees_only_own && !is_given(gpu)) continue
        if (is_number(used[gpu]) && used[gpu] + 0 >= memory + 0) { memory = used[gpu]; all = total[gpu] }
        if (!is_number(use[gpu])) continue
        percent += use[gpu]; uses++
        idle = idle (uses > 1 ? "," : "") (use[gpu] + 0 > 1 ? 0 : was_idle[uses] + seconds)
      }
      print known(uses ? percent / uses : ""), known(memory), known(all), (uses ? idle : "-")
    }'
}
