"""Multi-node jobs. The parallel universe starts the script on every node; they meet in the run's folder."""

from __future__ import annotations

from jobtui.model.run import Step
from jobtui.model.spec import Spec
from jobtui.schedulers.script import mpirun, or_exit

_MEET = """\
jobtui_nodes=${JOBTUI_RUN:-$PWD}/nodes.$JOBTUI_JOB.$(sed -n 's/^NumShadowStarts = //p' "$_CONDOR_JOB_AD")
mkdir -p "$jobtui_nodes"
uname -n >"$jobtui_nodes/host.$_CONDOR_PROCNO"
%s; echo $? >"$jobtui_nodes/ready.$_CONDOR_PROCNO"
until [ "$(cat "$jobtui_nodes"/ready.* | wc -l)" -ge "$_CONDOR_NPROCS" ]; do sleep 1; done
! grep -qvx 0 "$jobtui_nodes"/ready.* || { echo "jobtui: node_setup failed on a node" >&2; exit 1; }"""

# Nodes allow no ssh, so mpirun's remote shell leaves each daemon's command for its node to pick up.
_SERVE = """\
if [ "$_CONDOR_PROCNO" != 0 ]; then
  until [ -e "$jobtui_nodes/jobtui-node$_CONDOR_PROCNO" ]; do sleep 1; done
  sh "$jobtui_nodes/jobtui-node$_CONDOR_PROCNO" & wait "$!"
  echo $? >"$jobtui_nodes/jobtui-node$_CONDOR_PROCNO.status"
  while sleep 1; do :; done # a trap waits for the command in the foreground, and the node with it
fi
cat >"$jobtui_nodes/rsh" <<'END'
#!/bin/sh
while [ "${1#jobtui-node}" = "$1" ]; do shift; done
file=$(dirname "$0")/$1; shift
echo "$*" >"$file.new" && mv "$file.new" "$file"
until [ -s "$file.status" ]; do kill -0 "$PPID" 2>/dev/null && sleep 1 || exit; done
exit "$(cat "$file.status")"
END
chmod +x "$jobtui_nodes/rsh"
# Two nodes may be slots of one machine. These parts of Open MPI then mistake one for the other, and hang.
[ -z "$(sort "$jobtui_nodes"/host.* | uniq -d)" ] || export OMPI_MCA_coll=^han OMPI_MCA_btl=^sm,vader
export OMPI_MCA_plm_rsh_agent="$jobtui_nodes/rsh" OMPI_MCA_plm_rsh_no_tree_spawn=1
export PRTE_MCA_plm_ssh_agent="$jobtui_nodes/rsh" PRTE_MCA_plm_ssh_no_tree_spawn=1"""

_OWN_LOG = '[ "$_CONDOR_PROCNO" = 0 ] || exec >>"$jobtui_nodes/log.$_CONDOR_PROCNO" 2>&1'


def before_command(spec: Spec) -> str:
    node_setup = '(eval "$(node_setup_text)")' if spec.mpi.node_setup else ""
    if (spec.resources.nodes or 1) == 1:
        return node_setup and or_exit(node_setup)
    if spec.mpi.launcher == "srun" and not node_setup:
        return ""
    meet = (_MEET % (node_setup or "true")).replace('mkdir -p "$jobtui_nodes"', f'mkdir -p "$jobtui_nodes"\n{_OWN_LOG}')
    return meet if spec.mpi.launcher == "srun" else f"{meet}\n{_SERVE}"


def launcher(step: Step) -> str:
    resources, kind = step.spec.resources, step.spec.mpi.launcher
    if kind in (None, "srun"):
        return ""
    hosts = ["$(uname -n)", *(f"jobtui-node{n}" for n in range(1, resources.nodes or 1))]
    if kind == "openmpi":
        return f'{mpirun(step)} --host "{",".join(f"{host}:{resources.tasks_per_node or 1}" for host in hosts)}"'
    option = "-bootstrap" if kind == "intelmpi" else "-launcher"
    remote = f' {option} rsh {option}-exec "$jobtui_nodes/rsh" -hosts "{",".join(hosts)}"'
    return mpirun(step) + (remote if len(hosts) > 1 else "")
