"""The dark and the light theme."""

from textual.theme import BUILTIN_THEMES, Theme

from jobtui.store import settings

DARK = Theme(
    "jobtui-dark",
    primary="#6ea8fe",
    secondary="#7fd1c7",
    accent="#c79bf2",
    warning="#e5b567",
    error="#f2777a",
    success="#7cc98a",
    foreground="#d8dee9",
    background="#14171c",
    surface="#1e232b",
    panel="#272e39",
    variables={"scrollbar": "#39424f", "scrollbar-background": "#14171c", "input-selection-background": "#6ea8fe 35%"},
)
LIGHT = Theme(
    "jobtui-light",
    primary="#2563c9",
    secondary="#1b8276",
    accent="#8b46c9",
    warning="#b57500",
    error="#d1353b",
    success="#2a8a44",
    foreground="#22272e",
    background="#fbfbfa",
    surface="#eef0f2",
    panel="#e1e5ea",
    dark=False,
    variables={"scrollbar": "#c3c9d1", "scrollbar-background": "#fbfbfa", "input-selection-background": "#2563c9 25%"},
)
THEMES = {theme.name: theme for theme in (DARK, LIGHT)}


def remembered_theme() -> str:
    name = str(settings.recall("theme"))
    return name if name in THEMES or name in BUILTIN_THEMES else DARK.name
