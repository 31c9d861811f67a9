"""The floor of start-up: a Textual app that shows one word."""

from textual.app import App, ComposeResult
from textual.widgets import Static


class Bare(App[None]):
    def compose(self) -> ComposeResult:
        yield Static("benchjob")


Bare().run()
