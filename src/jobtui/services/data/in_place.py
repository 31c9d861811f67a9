"""Data for tasks that run in place. Their folder is shared with other runs, and a name there can mean one version."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator

from jobtui.model.errors import InputError, Problem
from jobtui.model.job import ACTIVE
from jobtui.model.plan import Plan
from jobtui.model.prepared import Need
from jobtui.model.sweep import PLACEHOLDER
from jobtui.services.cluster.connection import Cluster
from jobtui.services.data.folder import CONTENT
from jobtui.transport.fresh import look

NAME_TAKEN = 78  # an exit status
_OWN_FOLDERS = "with files.upload each task has a folder of its own"
# What the link leads to, and the folder of each run that may read it, with a mark if that is being submitted.
_HOLDERS = """\
target=$(readlink "$path"); printf '%s\\n' "$target"
for link in "${target%/*}"/users/*; do
  folder=$(readlink "$link") && [ -d "$folder" ] && [ ! -e "$folder/cleaned" ] || continue
  if [ -e "$folder/submitted" ]; then printf '%s\\n' "$folder"; else printf 'unsent:%s\\n' "$folder"; fi
done"""


def shared_names(cluster: Cluster, plan: Plan) -> Iterator[tuple[str, str]]:
    """Each such path, with its source. In a folder that varies by task, it is the task that makes the link."""
    for step in (step for step in plan.steps if step.spec.files.data and step.inside_upload is None):
        if not (cluster.scheduler.runs_in_sandbox(step.spec) or PLACEHOLDER.search(step.spec.workdir)):
            for source in step.spec.files.data:
                yield f"{step.spec.workdir}/{Need('data', source).own_name}", source


def linking(path: str, item: str) -> str:
    """sh text. An earlier step may be the one to make the folder."""
    folder, link, target = map(shlex.quote, (posixpath.dirname(path), path, f"{item}/{CONTENT}"))
    words = shlex.quote(f"cannot make the link {path}")
    return f"""if [ -d {folder} ]; then
  jobtui_exists {link} || [ -L {link} ] || ln -sn {target} {link}
  [ "$(readlink {link})" = {target} ] || {{ printf '%s\\n' {words} >&2; exit {NAME_TAKEN}; }}
fi
"""


def free_name(cluster: Cluster, path: str, source: str, item: str) -> None:
    """Removes the link to another version, if no run can be reading that."""
    script = f'path={shlex.quote(path)}; [ -e "$path" ] || [ -L "$path" ] || exit 0\n{_HOLDERS}'
    target, *holders = look(cluster.transport, script).text.splitlines() or [f"{item}/{CONTENT}"]
    if target == f"{item}/{CONTENT}":
        return
    if not (target.startswith(f"{cluster.shelf()}/data-") and target.endswith(f"/{CONTENT}")):
        raise InputError(Problem("files.data", f"{source} would appear as {path}, which is there; {_OWN_FOLDERS}"))
    listing = cluster.scheduler.queue(fresh=True)
    active = {job.run for job in listing.jobs if job.state in ACTIVE}
    for root, id in map(posixpath.split, holders):
        if root != cluster.runs.root or id in active or listing.warnings:
            message = f"{id} may still read another version of {source} at {path}; wait for it or clean it. Or, "
            raise InputError(Problem("files.data", message + _OWN_FOLDERS))
    cluster.transport.run(shlex.join(["rm", "-f", path])).checked()
