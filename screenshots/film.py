"""Pictures of a terminal, played one after another in a single SVG."""

import re
from pathlib import Path

from tests.terminal import Terminal


class Film:
    def __init__(self, screen: Terminal) -> None:
        self.screen = screen
        self.frames: list[tuple[str, float]] = []

    def shoot(self, caption: str, seconds: float) -> None:
        """The screen as it is now, to be shown for so long."""
        self.frames.append((self.screen.svg(caption, unique_id=f"f{len(self.frames)}"), seconds))

    def save(self, path: Path, cover: int) -> None:
        """The frame numbered `cover` also opens the film, and is what a viewer shows that plays no animation."""
        frames = [self.frames[cover], *self.frames]
        total = sum(seconds for _, seconds in frames)
        rules, groups, start = [], [], 0.0
        for number, (svg, seconds) in enumerate(frames):
            shown, hidden = start / total, (start + seconds) / total
            rules.append(
                f"@keyframes show{number} {{ 0% {{ opacity: 0 }} {shown:.2%} {{ opacity: 1 }} "
                f"{hidden:.2%}, 100% {{ opacity: 0 }} }}\n"
                f"#frame{number} {{ animation: show{number} {total:g}s step-end infinite }}"
            )
            groups.append(f'<g id="frame{number}" opacity="{int(number == 0)}">{svg}</g>')
            start += seconds
        view_box = re.findall(r'viewBox="[^"]*"', frames[0][0])[0]
        style = "\n".join(["<style>@media (prefers-reduced-motion: no-preference) {", *rules, "}</style>"])
        path.write_text("\n".join([f'<svg {view_box} xmlns="http://www.w3.org/2000/svg">', style, *groups, "</svg>\n"]))
