"""The Script tab: the files that were submitted."""

from __future__ import annotations

from textual.content import Content

from jobtui.formats import yamlfile
from jobtui.model.group import Group
from jobtui.policy.secret_variables import without_exported_secrets
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import withheld, withheld_spec
from jobtui.services.derive.recorded import recorded_spec
from jobtui.services.status import submitted_files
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
    return highlighted_files(_files(cluster, group))


def _files(cluster: Cluster, group: Group) -> dict[str, str]:
    if not group.run:
        return {"as a spec": yamlfile.dump(withheld_spec(recorded_spec(cluster, group)))}
    spec = {"spec": yamlfile.dump_plain(withheld(group.run.spec))} if group.run.steps else {}
    files = submitted_files.files_in(cluster.transport.run(submitted_files.reading_script(group.folder)).text)
    return spec | {name: without_exported_secrets(text) for name, text in files.items()}
