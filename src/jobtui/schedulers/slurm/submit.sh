# shellcheck shell=sh
# Submitting a run to Slurm. Small helper jobs run submit.sh again on the cluster: to judge a step, to start
# a series' next occurrence, to build, and to send the notice. A helper exits with 70 if it could not do its work.

tool() { "$@"; } # a site's wrappers take the tools' place here
helper_files=''  # ways to ask for a helper job, the most modest first
memory_option=mem
has_followers='' # some step has after_each
JOBTUI_RUN=${run:?} # this and the next for followers.sh, which the nodes share
jobtui_tool() { tool "$@"; }
all='' id='' helper_id=''

# Reads sbatch's output, and prints "ID CLUSTER". A wrapper may have put it in words, among lines of its own.
job_id_in() {
  tr -d '\r' | awk '
    /^ *[0-9]+(;[^ ]+)? *$/ { bare = $1; sub(";", " ", bare) }
    /Submitted batch job [0-9]+/ {
      sub(/.*Submitted batch job /, "")
      usual = ($1 + 0) ($2 == "on" && $3 == "cluster" ? " " $4 : "")
      next
    }
    match(tolower($0), /(^|[^a-z])job[ _-]?(id|number)?( is|[ :=#<"]| )+[0-9]+/) {
      other = substr($0, RSTART, RLENGTH)
      sub(/.*[^0-9]/, "", other)
    }
    END { if (usual != "") print usual; else if (bare != "") print bare; else if (other != "") print other, "", "?" }'
}

# queue STEP OFFSET SBATCH-ARGUMENTS...: submits one batch and sets `id`. If that fails, it takes back the ones before.
queue() {
  batch="$1 $2"
  shift 2
  said=$(tool sbatch --parsable "$@" 2>&1)
  status=$?
  [ -z "$said" ] || printf '%s\n' "$said" | grep -Ev '^[0-9]+(;[^ ]+)?$' >&2
  [ "$status" = 0 ] || give_up
  found=$(printf '%s\n' "$said" | without_stray_numbers | job_id_in)
  id=${found%% *}
  case $found in
    '') echo "sbatch gave no job id" >&2 && give_up ;;
    *'?') is_ours "$id" || { echo "sbatch gave no job id" >&2 && give_up; } ;;
    *' '*) follow_to "${found#* }" ;;
  esac
  all=$all:$id
  echo "$id $batch" >>"$run/ids" || give_up
}

# A number in a wrapper's own sentence may be any job's.
is_ours() { tool squeue --noheader --states=all --jobs="$1" --format=%o 2>/dev/null | grep -qF "$run/"; }

# Of several lines that are only a number, such as a balance or a year, this keeps the one that is our job.
without_stray_numbers() {
  numbers=$(printf '%s\n' "$said" | grep -Ec '^ *[0-9]+ *$')
  while IFS= read -r line; do
    if [ "$numbers" -gt 1 ] && printf '%s\n' "$line" | grep -Eq '^ *[0-9]+ *$'; then
      is_ours "$(echo "$line" | tr -d ' ')" </dev/null || continue
    fi
    printf '%s\n' "$line"
  done
}

# The rest of the run goes to the cluster that took its first job.
follow_to() {
  [ "$1" != "${SLURM_CLUSTERS:-}" ] || return 0
  tool scontrol show config 2>/dev/null | grep -q "^ClusterName *= $1\$" && return
  export SLURM_CLUSTERS="$1"
  [ -n "$helper_id" ] || echo "$1" >"$run/place"
}

give_up() {
  # shellcheck disable=SC2046
  [ -z "$all" ] || tool scancel $(echo "$all" | tr : ' ')
  [ -n "$helper_id" ] || exit 1
  : >"$run/helper-failed"
  exit 70
}

# queue_helper STEP OFFSET OPTIONS ARGUMENTS...: in the first of the ways that the site accepts.
queue_helper() {
  helper_step=$1 helper_offset=$2 helper_options=$3
  shift 3
  for helper_file in $helper_files; do
    [ "$helper_file" != "${helper_files##* }" ] || break
    tool sbatch --test-only "$run/$helper_file" 2>&1 | grep -q ' to start at ' && break
  done
  # shellcheck disable=SC2086
  queue "$helper_step" "$helper_offset" $helper_options "$run/$helper_file" "$@"
}

# queue_gate AFTER GATE-ARGUMENTS...
queue_gate() {
  after=$1
  shift
  queue_helper - 0 "--dependency=afterany$after" gate "$@"
  [ -z "$has_followers" ] || echo "$id $1" >>"$run/gates" || give_up
}

# queue_next FIRST EVERY LAST: the helper that submits a series' next occurrence.
queue_next() {
  now=$(date +%s)
  next=$(($1 + (now > $1 ? (now - $1) / $2 + 1 : 1) * $2))
  [ "$next" -gt "$3" ] || queue_helper - 1 "--begin=uts$next --dependency=afterany$all" again
}

# The first occurrence queues the notice. Each later one makes it wait longer.
queue_notice() {
  if [ -z "$helper_id" ]; then
    queue_helper -notice 0 "--dependency=afterany$all --job-name=$run_id.notice" notice
  else
    hand_over "${all#:}"
  fi
}

# hand_over IDS: whatever waits for this helper now waits for these jobs.
# A follower's task may be released and start in mid-pass, and Slurm then refuses the change.
hand_over() { pass_on_waits "$1" || pass_on_waits "$1" || pass_on_waits "$1" || give_up; }

pass_on_waits() {
  successors=$1
  # The tasks of a follower's array differ in what they wait for.
  if [ -n "$has_followers" ]; then set -- --array --format='%i %E'; else set -- --format='%F %E'; fi
  tool squeue --noheader --me --states=PENDING "$@" | sed 's/(unfulfilled)//g; s/_\*//g' | grep -E ":$helper_id(,|\$)" |
    sort -u | sed -E "s/:$helper_id(,|\$)/:$successors\\1/g" | jobtui_set_dependencies
}

# obey ARGUMENTS...: does what a helper was queued for. It returns if the run, or an occurrence, is to be submitted.
obey() {
  [ "$#" = 0 ] || { helper_id=$own_job && jobtui_refresh "$run/cancelled"; }
  case ${1:-} in
    notice) send_notice && exit ;;
    fetch) fetch_for "$2"; exit ;;
    build) bash "$run/prepare.sh" build || exit 70; exit 0 ;;
    gate) [ -e "$run/cancelled" ] || { shift && gate "$@"; } ;;
  esac
  [ ! -e "$run/cancelled" ] || exit 0
}

own_job=${SLURM_JOB_ID:-}
