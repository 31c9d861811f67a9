"""How old the figures in view are."""

from __future__ import annotations

import time
from typing import Any

from textual.widget import Widget

from jobtui.model.units import Duration
from jobtui.services.feed.cached import Dated
from jobtui.services.feed.overview import Overview
from jobtui_widgets.toned import Toned, content


def age_of(asked: float) -> Duration:
    """In steps, so that the screen is seldom drawn for it."""
    seconds = max(0, int(time.time() - asked))
    step = 5 if seconds < 60 else 60
    return Duration(seconds - seconds % step)


def freshness(overview: Overview) -> tuple[str, str]:
    """A queue's connection and age, as words and their tone."""
    age = age_of(overview.asked or overview.remembered)
    ago = age.rounded()
    if overview.error:
        return f"✗ stale {ago}" if overview.asked or overview.remembered else "✗ no answer", "bad"
    if overview.remembered:
        return f"◌ stale {ago}", "warn"
    if not overview.asked:
        return "◌ connecting", "warn"
    return f"● {ago} ago" if age else "● live", "good"


def as_of(dated: Dated[Any]) -> Toned:
    if not dated.asked:
        return ""
    age = age_of(dated.asked)
    text = f"as of {age.rounded()} ago" if age else "as of now"
    return [(f"stale, {text}", "bad")] if dated.error else [(text, "muted")]


def show_age(pane: Widget, dated: Dated[Any]) -> None:
    """In the pane's lower border."""
    subtitle = content(as_of(dated))
    if (pane.border_subtitle or "") != subtitle.markup:
        pane.border_subtitle = subtitle
