"""What to type to fill in the form, wherever its fields stand."""

from jobtui.tui.compose import layout

_PATHS = {"folder": "workdir", "code": "files.upload", "gpus": "resources.gpus.count"}
_ORDER = [*layout.in_view(is_step=False), *layout.folded(is_step=False)]


def _position(name):
    """Of a field that is in view, or of a heading."""
    return next(_ORDER.index(each) for each in (_PATHS.get(name), name, f"resources.{name}") if each in _ORDER)


def tabs(start, end):
    """While all is folded, and neither the GPU models nor the offer of a repository shows."""
    return "\t" * (_position(end) - _position(start))


def filled(**values):
    """From the first field to the last of these, where it leaves the cursor."""
    names = sorted(values, key=_position)
    return "".join(tabs(last, name) + str(values[name]) for last, name in zip([_ORDER[0], *names], names, strict=False))
