"""The form's fields in the command palette."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, cast

from textual.command import Hit, Hits, Provider

from jobtui.model.fields import field_at
from jobtui.model.spec import Spec
from jobtui.tui.common.page import Navigator, Page
from jobtui.tui.compose import layout
from jobtui.tui.compose.page import ComposePage
from jobtui.tui.compose.sweep_editor import AxisEditor
from jobtui_widgets.toned import content

ABOVE_ANY_ACTION = 1e6  # Textual's own scores grow with the length of the match


class Place(NamedTuple):
    path: str
    title: str
    heading: str  # empty if it is not folded away

    def closeness(self, query: str) -> int:
        """0 unless each word of the query is in its name, its heading or its key in a spec."""
        title, heading = self.title.lower(), self.heading.lower()
        if not all(word in f"{title} {heading} {self.path.lower()}" for word in query.split()):
            return 0
        if query in (title, self.path):
            return 4
        return 3 if title.startswith(query) else 2 if query in title or query == heading else 1


def places(is_step: bool) -> Iterator[Place]:
    for heading, paths in {"": layout.in_view(is_step), **layout.folded(is_step)}.items():
        for path in paths:
            yield Place(path, field_at(Spec, path).meta.title or path, heading)


def _sweep_rows(page: ComposePage) -> Iterator[Place]:
    return (Place(f"sweep.{row.key}", row.key, "Sweep") for row in page.form.query(AxisEditor) if row.key)


class FieldFinder(Provider):
    """In the form, fields come before actions. Elsewhere they come last."""

    async def search(self, query: str) -> Hits:
        page = next((page for page in self.screen.query_children(Page) if page.display), None)
        is_step = isinstance(page, ComposePage) and page.form.step is not None
        rows = _sweep_rows(page) if isinstance(page, ComposePage) else ()
        for position, place in enumerate([*places(is_step), *rows]):
            if closeness := place.closeness(query.lower().strip()):
                score = closeness / 100 - position / 100_000
                if isinstance(page, ComposePage) and closeness > 1:
                    score += ABOVE_ANY_ACTION
                under = f" under {place.heading}" if place.heading not in ("", place.title) else ""
                words = content([(place.title, "strong"), (f"  a field of the form{under}", "muted")])
                yield Hit(score, words, partial(self._go_to, place.path), words.plain)

    async def _go_to(self, path: str) -> None:
        page = cast(ComposePage, await cast(Navigator, self.app).action_go("compose"))
        await page.go_to_field(path)
