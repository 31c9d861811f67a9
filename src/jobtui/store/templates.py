"""Templates: specs saved under templates/PROFILE/, or under templates/ for every profile."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote

from jobtui.formats.template import load_template
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.template import Template
from jobtui.store.folders import (
    AlreadyExists,
    Found,
    added_libraries,
    config_folder,
    file_name,
    find_files,
    first_of_each,
    full_name,
    not_found,
    reachable,
    search_path,
    write_new,
)


def _subfolder(profile_name: str) -> str:
    """A library's profile that another hides is named LIBRARY/NAME, and shares that one's templates."""
    return f"templates/{quote(profile_name.rpartition('/')[2], safe=' +').lstrip('.')}"


def subfolders(profile: Profile) -> list[str]:
    """Those that hold its templates, in any folder of the search path."""
    return [*map(_subfolder, filter(None, (profile.name, profile.extends))), "templates"]


def _all(profile: Profile) -> list[Found]:
    return find_files(*subfolders(profile))


def available(profile: Profile) -> list[Found]:
    return reachable(_all(profile))


def shadow_warnings(profile: Profile, file: Found) -> list[Problem]:
    """Says so if a template hides a library's, or if a project's hides one that the user would get elsewhere."""
    owner, _, name = file.name.rpartition("/")
    if file.origin == "shipped" or (owner and file.library):
        return []
    candidates = find_files(f"templates/{owner}") if owner else _all(profile)
    hidden = [other for other in candidates if other.name == name and other.origin != "project"]
    if file.origin == "project":
        return [Problem("", f"{file.path} is used in place of {other.path}", "warning") for other in hidden[:1]]
    others = dict.fromkeys(full_name(other) for other in hidden if other.library not in ("", file.library))
    used = full_name(file) if file.library else f"your {name}" if file.origin == "user" else file.path
    return [Problem("", f"{used} is used in place of {', '.join(others)}", "note")] if others and not owner else []


def of_other_profiles(profile: Profile) -> list[Found]:
    """Named PROFILE/TEMPLATE."""
    own = {file.path for file in available(profile)}
    owners = {inner.name for folder in search_path() for inner in folder.path.glob("templates/*") if inner.is_dir()}
    found = find_files(*(f"templates/{owner}" for owner in owners))
    return first_of_each(
        [file._replace(name=f"{file.path.parent.name}/{file.name}") for file in found if file.path not in own]
    )


def find(profile: Profile, name: str) -> Found:
    """By NAME, LIBRARY/NAME or PROFILE/NAME."""
    files = {file.name: file for file in available(profile)}
    if "/" in name:
        of_libraries = {full_name(file): file for file in files.values() if file.library}
        files = {file.name: file for file in of_other_profiles(profile)} | of_libraries
    if name not in files:
        advice = (
            "\nit may be new in a library; `jobtui library update` looks"
            if added_libraries() or profile.libraries
            else ""
        )
        raise not_found(f"{profile.name} has no template named {name}{did_you_mean(name, files)}{advice}")
    return files[name]._replace(name=name)


def load(file: Found) -> Template:
    return load_template(file.path)


def user_path(profile_name: str, name: str) -> Path:
    return config_folder() / _subfolder(profile_name) / file_name(name)


def save(profile: Profile, name: str, text: str, overwrite: bool = False) -> Path:
    return write_new(user_path(profile.name, name), text, overwrite)


def caution(spec: Spec) -> str:
    """What the user should know of a spec that becomes a template, or nothing."""
    loose = ", ".join(table for table in spec.tables() if not table.startswith(("/", "~")))
    return loose and f"it will look for {loose} in the folder where jobtui runs; a full path works from anywhere"


def rename(profile: Profile, file: Found, name: str) -> None:
    target = own_path(file).with_name(file_name(name))
    if target.exists() or name in (other.name for other in available(profile)):
        raise AlreadyExists(f"a template named {name} exists")
    file.path.rename(target)


def delete(file: Found) -> None:
    own_path(file).unlink()


def own_path(file: Found) -> Path:
    if file.origin not in ("user", "project"):
        whose = f"a template of the library {file.library}" if file.library else f"a {file.origin} template"
        raise InputError(f"{file.name} is {whose}; save a copy under your own name instead")
    return file.path
