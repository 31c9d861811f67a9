# shellcheck shell=sh disable=SC2154
# A gate's care for a packed step. Slurm does not start a killed job again, so the gate queues new workers.

run=${run:?}
replaced_steps=''   # the steps whose workers may be replaced
most_idle_crews=5   # in a row that end no task; then the workers are not what is at fault

# queue_crew GROUP COUNT: with the memory of the step's last retry, if it has had one.
queue_crew() {
  # shellcheck disable=SC2046
  queue "$step" 0 $(cat "$run/packs/$1/memory" 2>/dev/null) "--array=0-$(($2 - 1))" "$run/$file"
}

# spare_gate GROUP ID: this gate has no other work, so the worker that ends the last task may cancel it.
spare_gate() { mkdir -p "$run/packs/$1" && echo "$2" >"$run/packs/$1/spare-gate"; }

# is_getting_on GROUP TASKS-LEFT
is_getting_on() {
  echo "$2" >>"$run/packs/$1/left" || return
  [ "$(grep -cx "$2" "$run/packs/$1/left")" -le "$most_idle_crews" ]
}

# replace_crew GROUP TASKS WORKERS: queues new workers if the old ones were killed with tasks left. Fails otherwise.
replace_crew() {
  case " $replaced_steps " in *" $step "*) ;; *) return 1 ;; esac
  # A cancel stands, whoever made it. So does a stop that Slurm no longer explains.
  open=$(unfinished "$1" "$2" | grep ' open$') && ! echo "$open" | grep -Eq ' (cancelled|unknown) - ' || return 1
  left=$(($(echo "$open" | wc -l)))
  is_getting_on "$1" "$left" || return 1
  for worker in "$run/packs/$1"/workers/*; do
    [ ! -e "$worker" ] || grep -qx gone "$worker" || echo gone >>"$worker"
  done
  queue_crew "$1" $((left < $3 ? left : $3))
}

# retry_packed GROUP "TASK..." WORKERS MEMORY-OPTION: frees these tasks for new workers with more memory.
retry_packed() {
  count=0
  for task in $2; do
    rm -f "$run/packs/$1/claims/$task".*
    count=$((count + 1))
  done
  rm -f "$run/packs/$1"/workers/* "$run/packs/$1/left"
  echo "$4" >"$run/packs/$1/memory"
  queue_crew "$1" $((count < $3 ? count : $3))
}

# holders GROUP TASK: the workers that had a packed task and never ended it.
holders() {
  for claim in "$run/packs/$1/claims/$2".*; do
    [ ! -e "$claim" ] || grep -qx "done" "$claim" || cat "$claim"
  done
}
