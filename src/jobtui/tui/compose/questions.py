"""The small form: a template's description, its questions and the cost."""

from __future__ import annotations

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.events import DescendantFocus
from textual.widgets import Button, Static

from jobtui.model.answered import Answer
from jobtui.model.errors import InputError, JobtuiError, Problem
from jobtui.model.question import PATH_KINDS
from jobtui.model.run import Run
from jobtui.model.text import one_line, printable
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.services.plan import answering
from jobtui.services.plan.asking import Reply, reply_to
from jobtui.services.plan.completions import Wanted, wanted_by_job, wanted_here
from jobtui.services.plan.draft import Draft
from jobtui.services.plan.opening import Opened
from jobtui.services.sites.answered_paths import path_problems
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.editors import Editor, problem_text
from jobtui.tui.compose import actions
from jobtui.tui.compose.help_line import HelpLine
from jobtui.tui.compose.path_picker import PathPicker
from jobtui.tui.compose.question_editor import QuestionEditor
from jobtui.tui.compose.verdict_line import cost_line
from jobtui_widgets.toned import content, joined

WIDEST_LABEL = 22


class Questions(Dialog[Run | Draft]):
    """It ends with the run that was submitted, or with a draft for the full form."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Questions > Vertical {
        width: 90; padding: 0 1;
        #questions { max-height: 100%; }
        #description { margin-bottom: 1; }
        #status { max-height: 4; }
        #buttons { margin-top: 0; }
    }
    """
    BINDINGS = [
        Binding("ctrl+s", "review", show=False, priority=True),
        Binding("ctrl+f", "full_form", show=False, priority=True),
        Binding("ctrl+o", "browse", show=False, priority=True),
        Binding("down,tab", "move(1)", show=False, priority=True),
        Binding("up,shift+tab", "move(-1)", show=False, priority=True),
    ]

    def __init__(self, feed: Feed, opened: Opened, remembered: dict[str, Answer]) -> None:
        name = opened.name or opened.file.rpartition("/")[2]
        super().__init__(f"{one_line(name)} on {feed.cluster.profile.name}", "Review", "^s")
        self._feed, self._opened, self._given = feed, opened, remembered
        questions = opened.template.questions
        width = min(max(map(len, questions)) + 2, WIDEST_LABEL)
        self.editors = {
            name: QuestionEditor(name, question, remembered.get(name, question.default_answer), width)
            for name, question in questions.items()
        }
        self._help, self._list = HelpLine(feed), VerticalScroll(id="questions", can_focus=False)
        self._reply: Reply | None = None
        self._found: list[Problem] = []  # what only the cluster could tell
        self._is_strict = False  # until the first review, what is merely not typed yet is no fault

    def body(self) -> ComposeResult:
        with self._list:
            if description := self._opened.template.description:
                yield Static(content(printable(description)), id="description")
            yield from self.editors.values()

    def on_mount(self) -> None:
        buttons = self.query_one("#buttons")
        buttons.mount(Button("Full form (^f)", action="screen.full_form", compact=True), before=0)
        self.query_one("Questions > Vertical").mount(self._help, before=buttons)
        self.on_resize()
        next(iter(self.editors.values())).take_focus()
        self._assess()

    def on_resize(self) -> None:
        self._list.styles.max_height = max(3, self.app.size.height - 9)  # the lines beneath it stay in view

    @property
    def _site(self) -> Cluster:
        return self._feed.site.current().value or self._feed.cluster

    @property
    def _editor(self) -> QuestionEditor | None:
        return next((editor for editor in self.editors.values() if self.focused is editor.control), None)

    def _asked(self) -> list[QuestionEditor]:
        """Which those are follows at once from the answers, so that a quick Enter does not miss one."""
        hidden = answering.hidden_questions(self._opened.template, self._given)
        for name, editor in self.editors.items():
            editor.display = name not in hidden
        return [editor for editor in self.editors.values() if editor.display]

    def on_editor_edited(self, event: Editor.Edited) -> None:
        self._given = self._given | {event.path: event.value}
        self._found = [problem for problem in self._found if problem.field not in (event.path, "")]
        self._asked()
        self._assess()
        if self.editors[event.path].question.kind in PATH_KINDS:
            self._help.suggest(partial(self._wanted, event.path))

    def _wanted(self, name: str, typed: str) -> Wanted:
        template = self._opened.template
        if answering.is_on_this_machine(template, name):
            want = wanted_here(typed)
        else:
            want = wanted_by_job(
                typed,
                self._reply.assessment.source.spec if self._reply else template.example,
                self._opened.origin,
                self._site.profile,
            )
        return want._replace(only_folders=template.questions[name].kind == "folder")

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        self._help.explain(self._editor)
        self._assess()

    @background
    async def _assess(self) -> None:
        await asyncio.sleep(0.05)  # a burst of keys is assessed once
        reply = await self._renew()
        if reply and not self._feed.latest.error and self._has_finished_path():
            await asyncio.sleep(0.2)
            self._found = await in_thread(path_problems, reply.assessment.source, reply.assessment.verdict, self._site)
            self._show()

    def _has_finished_path(self) -> bool:
        """A path that is still being typed is not looked for at each key."""
        paths = [each for each in self.editors.values() if each.question.kind in ("file", "folder")]
        return bool(paths) and self._editor not in paths

    async def _renew(self) -> Reply | None:
        try:
            self._reply = await in_thread(reply_to, self._opened, self._given, self._site)
        except JobtuiError as error:
            self._reply = None
            self.say([(one_line(str(error)), "bad")])
        self._show()
        return self._reply

    def _show(self) -> None:
        if not (reply := self._reply):
            return
        self._asked()
        problems = [*reply.problems, *self._found]
        for name, editor in self.editors.items():
            is_being_typed = editor is self._editor and editor.question.kind in PATH_KINDS and not self._is_strict
            own = [each for each in problems if each.field == name and (self._is_strict or each.code != "no-answer")]
            editor.show_problems([each for each in own if not (is_being_typed and each.level == "error")])
            editor.show_sheet(reply.sheets.get(name))
        others = [*reply.others, *(each for each in self._found if each.field not in self.editors)]
        lines = [problem_text(each, with_field=True) for each in sorted(others, key=lambda each: each.level != "error")]
        waiting = dict.fromkeys(each.field for each in problems if each.level == "error" and each.field in self.editors)
        if waiting:
            lines.insert(0, [(f"Still to answer: {', '.join(waiting)}", "muted")])
        elif not any(each.level == "error" for each in others):
            lines.insert(0, cost_line(reply.assessment.verdict))
        self.say(joined(lines, "\n"))

    def action_move(self, step: int) -> None:
        asked = self._asked()
        at = asked.index(self._editor) if self._editor in asked else -step
        asked[(at + step) % len(asked)].take_focus()

    def action_accept(self) -> None:
        """Enter goes on to the next question, and from the last to the review."""
        if self._editor in self._asked()[:-1]:
            self.action_move(1)
        else:
            self.action_review()

    @background
    async def action_browse(self) -> None:
        if (editor := self._editor) and editor.question.kind in PATH_KINDS:
            wanted, typed = partial(self._wanted, editor.path), str(self._given.get(editor.path, ""))
            picker = PathPicker(
                f"Choose the {editor.question.kind} for {editor.path}", typed, wanted, self._help.completer
            )
            if path := await self.app.push_screen_wait(picker):
                editor.type_in(path)

    def _remember(self) -> None:
        try:
            answering.remember(self._opened, self._feed.cluster, self._given)
        except JobtuiError as error:
            Context(self.app, self._feed).toast(f"The answers are not remembered: {error}", "warning")

    def action_back(self) -> None:
        self._remember()
        super().action_back()

    @background
    async def action_full_form(self) -> None:
        if reply := await self._renew():
            self._remember()
            self.finish(reply.draft)

    @background
    async def action_review(self) -> None:
        self._is_strict, self._found = True, []
        reply = await self._renew()
        if not reply or reply.errors:
            self._point_at(reply.errors if reply else [])
            return
        self._remember()
        try:
            outcome = await actions.review(Context(self.app, self._feed), reply.assessment.source, self._site)
        except InputError as error:
            self._found = error.problems
            self._point_at(error.problems)
            return
        if isinstance(outcome, Run):
            self.finish(outcome)

    def _point_at(self, problems: list[Problem]) -> None:
        self._show()
        if editor := next((self.editors[each.field] for each in problems if each.field in self.editors), None):
            editor.take_focus()
