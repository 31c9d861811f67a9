"""The line beneath the form: what a field means or, while a name is typed, how that may go on."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from textual.widgets import Static

from jobtui.model.text import one_line
from jobtui.services.feed.poller import Feed
from jobtui.services.plan.completions import Listing, Wanted, wanted
from jobtui.services.plan.compose import Source
from jobtui.tui.common.background import background
from jobtui.tui.common.editors import Editor, FieldEditor
from jobtui.tui.compose.completer import Completer
from jobtui_widgets.toned import Toned, content

MOST_SHOWN = 40


class HelpLine(Static):
    DEFAULT_CSS = "HelpLine { max-height: 2; padding: 0 1; color: $foreground 60%; background: $surface; }"

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.completer = Completer(feed)
        self._editor: Editor | None = None
        self._said: Toned = ""

    def explain(self, editor: Editor | None) -> None:
        self._editor = editor
        self._say("")

    def _say(self, text: Toned) -> None:
        """Nothing brings the field's own help back."""
        text = text or (self._editor.help_text if self._editor else "")
        if text != self._said:
            self._said = text
            self.update(content(text))

    def complete(self, field: str, source: Source | None) -> None:
        origin, upload = (source.origin, source.spec.files.upload) if source else (Path(), "")
        if self._editor and self._editor.path.endswith(field):
            self.suggest(lambda line: wanted(field, line, origin, upload))

    @background
    async def suggest(self, wanted_for: Callable[[str], Wanted | None]) -> None:
        editor = self._editor
        if not isinstance(editor, FieldEditor):
            return
        line = editor.line_being_typed
        want = wanted_for(line) if line else None
        if not want:
            self._say("")
            is_setup = re.fullmatch(r"(steps\.\d+\.)?setup", editor.path)
            if is_setup and (line or "").lstrip().startswith("mod"):  # the list is there when it is wanted
                await self.completer.answer(Listing("modules"))
            return
        if want.listing.kind != "here" and not self.completer.known(want.listing):
            self._say("Asking the cluster…")
        answer = await self.completer.answer(want.listing)
        if editor is not self._editor or editor.line_being_typed != line:
            self._say("")
        elif answer.error:
            self._say([(f"Cannot complete this: {one_line(answer.error)}", "warn")])
        else:
            matches = want.matches(answer.names)
            editor.suggest(continuation := want.continuation(matches))
            self._say(_choices(matches, has_continuation=bool(continuation)))


def _choices(matches: list[str], has_continuation: bool) -> Toned:
    if not matches:
        return ""
    key = [("→", "key"), (" completes  ", "muted")] if has_continuation else []
    count = f"{len(matches):,} match: " if len(matches) > 5 else ""
    return [*key, (count, "muted"), ("  ".join(matches[:MOST_SHOWN]), "busy")]
