"""The Script tab: the files that were submitted."""

from __future__ import annotations

import shlex

from textual.content import Content

from jobtui.formats import yamlfile
from jobtui.model.group import Group
from jobtui.schedulers.runtime import worth_reading
from jobtui.services.cluster.connection import Cluster
from jobtui.services.derive.recorded import recorded_spec
from jobtui.tui.common.background import in_turn
from jobtui.tui.common.highlight import highlighted_files
from jobtui.tui.jobs.tabs.base import ReportTab, Subject


class ScriptTab(ReportTab):
    tells_of_whole_run = True
    is_verbatim = True

    async def report(self, subject: Subject) -> Content:
        group = subject.group
        shown = group.submissions[0] if subject.is_whole else group.submission_of(subject.job)
        return await in_turn(self.feed, script_report, self.cluster, shown)


def script_report(cluster: Cluster, group: Group) -> Content:
    return highlighted_files(worth_reading(_files(cluster, group)))


def _files(cluster: Cluster, group: Group) -> dict[str, str]:
    if not group.run:
        return {"as a spec": yamlfile.dump(recorded_spec(cluster, group))}
    script = f"""cd {shlex.quote(group.folder)} || exit
for f in native/* job.dag *.sub *.sbatch job.sh step-*.sh; do
  [ -f "$f" ] && printf '%s\\0' "$f" && head -c 40000 "$f" && printf '\\0'
done"""
    parts = cluster.transport.run(script).text.split("\0")
    spec = {"spec": yamlfile.dump_plain(group.run.spec)} if group.run.steps else {}
    return spec | dict(list(zip(parts[::2], parts[1::2], strict=False))[:20])
