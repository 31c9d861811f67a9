"""A profile that is made on a login node names no host, but needs one on any other machine."""

from __future__ import annotations

import os
import shutil
import socket

from jobtui.model.profile import Profile
from jobtui.schedulers import traits_of


def lacks_host(profile: Profile) -> bool:
    return bool(profile.scheduler and traits_of(profile.scheduler).is_cluster and not profile.ssh.host)


def name_here(profile: Profile) -> str:
    """This machine's name, if it is the profile's login node and has a name that means something elsewhere."""
    name = socket.getfqdn() if lacks_host(profile) and _has_scheduler(profile, may_need_setup=True) else ""
    return "" if name.partition(".")[0] == "localhost" else name


def is_here(profile: Profile, login_node: str) -> bool:
    """Whether a profile from that login node works here without SSH. A site's other login nodes share its domain."""
    here = socket.getfqdn() if login_node else ""
    is_same_site = here.partition(".")[2] == login_node.partition(".")[2]
    return is_same_site and _has_scheduler(profile, may_need_setup=here == login_node)


def _has_scheduler(profile: Profile, may_need_setup: bool) -> bool:
    """A profile's `tools.setup` is not run to find out, since nobody has agreed to it yet."""
    assert profile.scheduler
    traits, tools = traits_of(profile.scheduler), profile.tools
    is_found = shutil.which(traits.telltale, path=tools.folder or None) or os.environ.get(traits.telltale_variable)
    return bool(is_found or (may_need_setup and tools.setup))
