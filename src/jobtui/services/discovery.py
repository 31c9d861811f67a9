"""Adding a cluster: finding its scheduler and writing down what it has."""

from __future__ import annotations

import re

from msgspec.structs import replace

from jobtui.model.errors import ClusterError
from jobtui.model.fields import merged
from jobtui.model.profile import Profile, SchedulerName, Ssh, Tools
from jobtui.schedulers import scheduler_for
from jobtui.services.cluster import Cluster
from jobtui.store import profiles
from jobtui.store.catalogue import with_catalogue
from jobtui.transport.base import Prompter

_TELLTALE: dict[str, SchedulerName] = {"sbatch": "slurm", "condor_q": "htcondor"}
# A site may put its tools on PATH for login shells only.
_FIND = """for tool in sbatch condor_q; do
  command -v $tool >/dev/null && echo "found $tool" || bash -lc "command -v $tool" 2>/dev/null </dev/null | tail -n 1
done; true"""


def suggested_name(host: str) -> str:
    name = host.rpartition("@")[2].partition(":")[0]
    return re.sub(r"[^\w.-]", "-", name if re.fullmatch(r"[\d.]+", name) else name.partition(".")[0]) or "here"


def discover(
    name: str, ssh: Ssh, prompter: Prompter, scheduler: SchedulerName | None = None, extends: str = ""
) -> tuple[Profile, Cluster]:
    """The profile to save, and its cluster, still connected. With `extends`, that profile's rules stand."""
    base = profiles.load(extends) if extends else Profile()
    scheduler = scheduler or base.scheduler
    cluster = Cluster(replace(base, name=name, ssh=ssh, scheduler=scheduler or "slurm"), prompter)
    try:
        lines = cluster.transport.run(cluster.scheduler.commands.site_setup + _FIND).text
        found = {
            _TELLTALE[tool]: folder for folder, tool in re.findall(r"(?m)^(?:found |(/.*)/)(sbatch|condor_q)$", lines)
        }
        scheduler = scheduler or next(iter(found), None)
        if scheduler not in found or not scheduler:
            raise ClusterError(f"found no {scheduler or 'Slurm or HTCondor'} commands on {ssh.host or 'this machine'}")
        own = Profile(name=name, extends=extends, scheduler=scheduler, ssh=ssh, tools=Tools(folder=found[scheduler]))
        if others := set(found) - {scheduler}:
            own = replace(own, description=f"{others.pop()} is there too; for that, add it again under another name")
        if not (base.partitions or base.gpus):
            own = merged(scheduler_for(merged(base, own), cluster.transport).discover(), own)
    except BaseException:
        cluster.close()
        raise
    return own, cluster.with_profile(with_catalogue(merged(base, own)))


def with_discovered(cluster: Cluster) -> Cluster:
    """The cluster as it is now, where its profile lists neither partitions nor GPUs."""
    if cluster.profile.partitions or cluster.profile.gpus:
        return cluster
    return cluster.with_profile(with_catalogue(merged(cluster.scheduler.discover(), cluster.profile)))
