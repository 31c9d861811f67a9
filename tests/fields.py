from jobtui.model.fields import fields_of, is_section


def paths_in(section, prefix=""):
    """Every field's dotted path."""
    for name, field in fields_of(section).items():
        if is_section(field.types[0]):
            yield from paths_in(field.types[0], f"{prefix}{name}.")
        else:
            yield prefix + name
