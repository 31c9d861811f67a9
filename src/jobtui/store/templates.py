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
    config_folder,
    file_name,
    find_files,
    first_of_each,
    not_found,
    search_path,
    write_new,
)


def _subfolder(profile_name: str) -> str:
    return f"templates/{quote(profile_name, safe=' +').lstrip('.')}"


def _all(profile: Profile) -> list[Found]:
    names = filter(None, (profile.name, profile.extends))
    return find_files(*map(_subfolder, names), "templates")


def available(profile: Profile) -> list[Found]:
    return first_of_each(_all(profile))


def shadow_warnings(profile: Profile, file: Found) -> list[Problem]:
    """Says so if a project's template takes the place of one that the user would get in another folder."""
    if file.origin != "project":
        return []
    owner, _, name = file.name.rpartition("/")
    candidates = find_files(f"templates/{owner}") if owner else _all(profile)
    hidden = [other.path for other in candidates if other.name == name and other.origin != "project"]
    return [Problem("", f"{file.path} is used in place of {path}", "warning") for path in hidden[:1]]


def of_other_profiles(profile: Profile) -> list[Found]:
    """Named PROFILE/TEMPLATE."""
    own = {file.path for file in available(profile)}
    owners = {inner.name for folder in search_path() for inner in folder.path.glob("templates/*") if inner.is_dir()}
    found = find_files(*(f"templates/{owner}" for owner in owners))
    return first_of_each(
        [file._replace(name=f"{file.path.parent.name}/{file.name}") for file in found if file.path not in own]
    )


def find(profile: Profile, name: str) -> Found:
    files = {file.name: file for file in (of_other_profiles if "/" in name else available)(profile)}
    if name not in files:
        raise not_found(f"{profile.name} has no template named {name}{did_you_mean(name, files)}")
    return files[name]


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
        raise InputError(f"{file.name} is a {file.origin} template; save a copy under your own name instead")
    return file.path
