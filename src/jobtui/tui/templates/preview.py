"""The text beside the list: what a template is for and what it asks, then what does not fit, then its YAML."""

from __future__ import annotations

from textual.content import Content

from jobtui.model.errors import JobtuiError, Problem
from jobtui.model.template import Template, condition
from jobtui.model.text import printable
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.sites import sharing
from jobtui.store import templates
from jobtui.store.folders import Found
from jobtui.tui.common.cells import short_path
from jobtui.tui.common.editors import problem_text
from jobtui.tui.common.highlight import highlighted
from jobtui.tui.templates.rows import OTHER_PROFILE, Row
from jobtui_widgets.toned import content

Words = list[tuple[str, str]]


def title_of(row: Row) -> str:
    if not row.file:
        return row.group
    if row.file.library:
        return f"{row.file.library}: {row.file.path.name}"
    return row.file.path.name if row.file.origin == "shipped" else short_path(row.file.path)


def preview_of(row: Row, cluster: Cluster) -> Content:
    """It reads files, and runs nothing."""
    parts = [_news(row), *(_template_parts(row, row.file, cluster) if row.file else [])]
    if row.change and not row.file:
        parts.append(highlighted("\n".join(line[2:] for line in row.change.lines()[1:])))
    return content([pair for part in parts if part for pair in (*part, ("\n", ""))]).rstrip()


def _news(row: Row) -> Words:
    if row.change:
        what = {"new": "New in", "changed": "Changed in", "removed": "Removed from"}[row.change.kind]
        keys = "N takes it" if row.change.kind == "new" else "D shows the difference, N updates"
        return [(f"{what} {row.group}. {keys}.\n", "warn")]
    if not row.finding:
        return []
    library = row.finding.library
    whose = "Your site has a library" if library.is_site else f"{library.added_for} names the library {library.name}"
    trouble = [(f"{printable(str(row.finding.problem))}\n", "bad")] if row.finding.problem else []
    return [
        (f"{whose}, at {library.source}.\nEnter shows all that it holds, and asks before adding it.\n", ""),
        *trouble,
    ]


def _template_parts(row: Row, file: Found, cluster: Cluster) -> list[Words]:
    try:
        template = templates.load(file)
        problems = [*templates.shadow_warnings(cluster.profile, file), *_fit(row, template, cluster)]
    except JobtuiError as error:
        return [[(str(error), "bad")]]
    description = [(f"{printable(template.description)}\n", "strong")] if template.description else []
    notes = [pair for problem in problems for pair in (*problem_text(problem, with_field=True), ("\n", ""))]
    return [description + _questions(template), notes, highlighted(template.text)]


def _questions(template: Template) -> Words:
    width = max(map(len, template.questions), default=0) + 2
    words: Words = []
    for name, question in template.questions.items():
        default = f"{', '.join(question.default)} by default" if question.default else ""
        about = "; ".join(filter(None, [question.expects(), default, condition(question)]))
        help = " ".join(question.help.split())
        words += [(name.ljust(width), "key"), (help and f"{help} · ", ""), (f"{about}\n", "muted")]
    return words


def _fit(row: Row, template: Template, cluster: Cluster) -> list[Problem]:
    """What changes, and what does not fit, under this profile."""
    if row.group == OTHER_PROFILE:
        try:
            return sharing.differences(template.example, Cluster.named(row.name.partition("/")[0]), cluster)
        except JobtuiError:  # that profile is gone, or not trusted
            pass
    problems = compose.check(compose.Source(template.example), cluster).problems
    if any(question.is_required for question in template.questions.values()):  # stand-ins fill the rest
        problems = [problem for problem in problems if problem.field.startswith(("resources", "placement"))]
    return [problem for problem in problems if problem.level != "note"]
