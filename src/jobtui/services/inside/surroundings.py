"""What a shell took in as it started, and cannot take in again."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain
from jobtui.services.code.snapshot import shown_name, some
from jobtui.services.inside.shells import Note
from jobtui.store.manifest import Manifest, short_digest

_FIELDS = ("setup", "software", "workdir", "secrets", "container", "files", "env")
ADVICE = "only a new `jobtui shell` takes that in"


def outdated(note: Note, names: Sequence[str]) -> InputError:
    return InputError(f"{some(names)} has changed since {note.id} started, so nothing was run; {ADVICE}")


def refuse_other_software(note: Note, code: Manifest) -> None:
    changed = [path for path, digest in note.software.items() if path not in code or code[path].digest != digest]
    if changed:
        raise outdated(note, list(map(shown_name, changed)))


def refuse_other_data(note: Note) -> None:
    if not note.data:
        return
    from jobtui.services.data.folder import DataFolder

    origin = Path(note.origin)
    if changed := [source for source, item in note.data.items() if DataFolder(source, origin).version().item != item]:
        raise outdated(note, changed)


def spec_version(plain: Plain) -> str:
    """It is too short to give away a secret of `env`."""
    fields = [plain.get(name) for name in _FIELDS] if isinstance(plain, dict) else []
    return short_digest(json.dumps(fields, sort_keys=True).encode())[:4]


def spec_file_version(file: str) -> str:
    """Empty for what is no YAML file."""
    try:
        return spec_version(yamlfile.load(Path(file)).plain) if file.endswith((".yaml", ".yml")) else ""
    except (InputError, OSError):
        return ""


def changed_spec(note: Note, plain: Plain | None = None) -> str:
    """A warning, if this spec or else the shell's own file now asks for other surroundings."""
    if plain is None:
        name, before, now = Path(note.spec_file).name, note.spec_file_version, spec_file_version(note.spec_file)
    else:
        name, before, now = "the form", note.spec_version, spec_version(plain)
    if not (before and now) or before == now:
        return ""
    return f"warning: {name} has another setup, environment or files than {note.id} started with; {ADVICE}"
