"""A report on one job, as a text for a help desk."""

from __future__ import annotations

from msgspec import Struct

_LABELS = {"dag": "DAG", "cpus": "CPUs", "gpus": "GPUs", "gpu_memory": "GPU memory"}


class Report(Struct, frozen=True):
    """Nothing in it is secret."""

    title: str
    facts: dict[str, str]
    diagnosis: list[str]
    usage: dict[str, str]
    scripts: dict[str, str]  # by name
    logs: dict[str, str]  # the end of each, by its stream and path
    unread: list[str]  # what is missing, and why

    def as_text(self) -> str:
        sections = {
            "Diagnosis": "\n".join(self.diagnosis),
            "Usage": _aligned(self.usage),
            **{f"Script: {name}": text for name, text in self.scripts.items()},
            **{f"End of {name}": text or "(empty)" for name, text in self.logs.items()},
            "Not in this report": "\n".join(self.unread),
        }
        parts = [f"== {heading} ==\n{text.rstrip()}" for heading, text in sections.items() if text]
        return "\n\n".join([self.title, _aligned(self.facts), *parts]) + "\n"


def _aligned(facts: dict[str, str]) -> str:
    labels = [f"{_LABELS.get(name, name.replace('_', ' ').capitalize())}:" for name in facts]
    width = max(map(len, labels), default=0)
    return "\n".join(f"{label:<{width}} {text}" for label, text in zip(labels, facts.values(), strict=True))
