"""Profiles and specs for the tests of site policy."""

from functools import cache
from importlib import resources

from jobtui.formats import yamlfile
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.policy.site import Site, place
from jobtui.schedulers import traits_of
from jobtui.store.catalogue import with_catalogue

SHIPPED = resources.files("jobtui_profiles") / "profiles"


def profile_of(text):
    return with_catalogue(yamlfile.parse(text).read(Profile))


@cache
def shipped(name):
    return profile_of((SHIPPED / f"{name}.yaml").read_text())


def placed(profile, resources="", placement="", *, user="alice", interactive=False):
    """Also checks that any fix, applied as the form would apply it, ends the refusal."""
    document = yamlfile.parse(f"resources: {{{resources}}}\nplacement: {{{placement}}}")
    placing = place(document.read(Spec), Site(profile, traits_of(profile.scheduler), user), interactive)
    for problem in errors(placing):
        if problem.fix:
            fixed = document.read(Spec, problem.fix)
            assert not errors(place(fixed, Site(profile, traits_of(profile.scheduler), user), interactive))
            assert bool(fixed.resources.gpus.wanted) == bool(document.read(Spec).resources.gpus.wanted)
    return placing


def errors(placing):
    return [problem for problem in placing.problems if problem.level == "error"]


def models(placing):
    return [model.name for model in placing.gpu_models]
