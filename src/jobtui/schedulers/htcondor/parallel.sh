# shellcheck shell=sh
# Several nodes. The parallel universe starts the script on every node, and they meet in the run's folder.

jobtui_find_nodes() {
  JOBTUI_NODE_RANK=$_CONDOR_PROCNO
  jobtui_head=$(jobtui_job_attribute AllRemoteHosts | sed 's/^"//; s/[,"].*//; s/.*@//')
  jobtui_id=$jobtui_id-$_CONDOR_PROCNO
  jobtui_nodes=$JOBTUI_RUN/nodes.$JOBTUI_JOB.$(jobtui_job_attribute NumShadowStarts)
  if [ -n "$jobtui_sandbox" ] || [ "$JOBTUI_RUN" = "${_CONDOR_SCRATCH_DIR:-}" ] || [ ! -d "$JOBTUI_RUN" ]; then
    jobtui_nodes= # no folder is shared
  else
    mkdir -p "$jobtui_nodes"
    jobtui_end() { jobtui_leave_nodes; }
    [ "$JOBTUI_NODE_RANK" = 0 ] || jobtui_follow_first_node
  fi
}

# The nodes share the task's folder. The first opens and closes it, and keeps the results.
# shellcheck disable=SC2317
jobtui_follow_first_node() {
  jobtui_open_folder() {
    until jobtui_exists "$jobtui_nodes/host.0" || { jobtui_exists "$jobtui_own/given" && [ ! -d "$jobtui_own/written" ]; }; do
      [ ! -e "$jobtui_nodes/ready.0" ] && [ -z "$jobtui_stopped" ] && sleep 1 || return
    done
  }
  jobtui_note_old_results() { :; }
  jobtui_keep_results() { :; }
  jobtui_close_task() { :; }
}

jobtui_meet_nodes() {
  case $JOBTUI_NODES:$jobtui_launcher in
    1:*) jobtui_prepare_node ;;
    *:srun | *:torchrun)
      [ -n "$jobtui_nodes" ] || [ "$jobtui_launcher$jobtui_node_setup" != srun ] || return 0
      jobtui_wait_for_nodes
      jobtui_launch() { jobtui_run_with_others "$@"; }
      ;;
    *)
      jobtui_wait_for_nodes
      [ "$JOBTUI_NODE_RANK" = 0 ] || jobtui_serve_mpirun
      jobtui_offer_remote_shell
      ;;
  esac
}

jobtui_has_written() { jobtui_refresh "$jobtui_nodes/$1"; [ -s "$jobtui_nodes/$1" ]; }

jobtui_wait_for_nodes() {
  [ -n "$jobtui_nodes" ] || { jobtui_say "the nodes meet in the run's folder, and this one cannot see it"; exit 1; }
  [ "$JOBTUI_NODE_RANK" = 0 ] || exec >>"$jobtui_nodes/out.$JOBTUI_NODE_RANK" 2>>"$jobtui_nodes/err.$JOBTUI_NODE_RANK"
  uname -n >"$jobtui_nodes/host.$JOBTUI_NODE_RANK"
  until jobtui_has_written host.0 || jobtui_has_written ready.0; do sleep 1; done
  JOBTUI_HEAD_NODE=$(cat "$jobtui_nodes/host.0")
  (jobtui_prepare_node)
  echo $? >"$jobtui_nodes/ready.$JOBTUI_NODE_RANK"
  until [ "$(cat "$jobtui_nodes"/ready.* | wc -l)" -ge "$JOBTUI_NODES" ]; do sleep 1; done
  ! grep -qvx 0 "$jobtui_nodes"/ready.* || { jobtui_say "setup or node_setup failed on a node"; exit 1; }
}

# HTCondor takes the first node's exit code for the job's, so that node waits for the rest and tells of any failure.
jobtui_run_with_others() {
  [ "$jobtui_launcher" != torchrun ] || jobtui_watch jobtui_end_after_failure
  # shellcheck disable=SC2016
  /bin/sh -c 'echo $$ >"$0" && exec "$@"' "$jobtui_nodes/pid.$JOBTUI_NODE_RANK" "$@"
  jobtui_status=$?
  jobtui_stop_watching
  [ "$jobtui_status" = 0 ] || (set -C; echo "$jobtui_status" >"$jobtui_nodes/failure") 2>/dev/null
  echo >"$jobtui_nodes/done.$JOBTUI_NODE_RANK"
  [ "$JOBTUI_NODE_RANK" = 0 ] || return "$jobtui_status"
  until [ "$(cat "$jobtui_nodes"/done.* | wc -l)" -ge "$JOBTUI_NODES" ]; do sleep 1; done
  return "$(cat "$jobtui_nodes/failure" 2>/dev/null || echo 0)"
}

# Ranks would wait for ever for a node that has gone.
jobtui_end_after_failure() {
  jobtui_has_written failure || return 0
  jobtui_signal_tree TERM "$(cat "$jobtui_nodes/pid.$JOBTUI_NODE_RANK")"
  exit
}

# Several machines cannot safely append to one file, so the first node adds the others' logs to its own at the end.
jobtui_leave_nodes() {
  [ -e "$jobtui_nodes/ready.$JOBTUI_NODE_RANK" ] || echo 1 >"$jobtui_nodes/ready.$JOBTUI_NODE_RANK"
  [ "$JOBTUI_NODE_RANK" = 0 ] || return 0
  cat "$jobtui_nodes"/out.* 2>/dev/null
  cat "$jobtui_nodes"/err.* >&2 2>/dev/null
}

# Nodes allow no ssh, so mpirun's remote shell leaves each daemon's command for its node to pick up.
jobtui_serve_mpirun() {
  jobtui_file=$jobtui_nodes/jobtui-node$JOBTUI_NODE_RANK
  until jobtui_exists "$jobtui_file"; do sleep 1; done
  sh "$jobtui_file" &
  wait "$!"
  echo $? >"$jobtui_file.status"
  while sleep 1; do :; done # until HTCondor ends the job with its first node
  exit 143
}

jobtui_offer_remote_shell() {
  cat >"$jobtui_nodes/rsh" <<'END' || exit
#!/bin/sh
while [ "${1#jobtui-node}" = "$1" ]; do shift; done
file=$(dirname "$0")/$1; shift
: >"$file.status" && echo "$*" >"$file.new" && mv "$file.new" "$file"
until grep -q . "$file.status"; do kill -0 "$PPID" 2>/dev/null && sleep 1 || exit; done
exit "$(cat "$file.status")"
END
  chmod +x "$jobtui_nodes/rsh"
  # Two nodes may be slots of one machine. These parts of Open MPI then mistake one for the other, and hang.
  [ -z "$(sort "$jobtui_nodes"/host.* | uniq -d)" ] || export OMPI_MCA_coll=^han OMPI_MCA_btl=^sm,vader
  export OMPI_MCA_plm_rsh_agent="$jobtui_nodes/rsh" OMPI_MCA_plm_rsh_no_tree_spawn=1
  export PRTE_MCA_plm_ssh_agent="$jobtui_nodes/rsh" PRTE_MCA_plm_ssh_no_tree_spawn=1
}
