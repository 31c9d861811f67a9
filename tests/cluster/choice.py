"""A pytest plugin that leaves out the tests which are not for the rig that CLUSTER_RIG names, or are not quick."""

import pytest

from tests.cluster.access import HAS_HTCONDOR, HAS_JOBTUI, PATIENCE, RIG


def pytest_addoption(parser):
    parser.addoption("--chosen", action="store_true", help="only the tests that CI runs on this rig")
    parser.addoption("--quick", action="store_true", help="only the tests that start no job and need no terminal")


def pytest_collection_modifyitems(config, items):
    left_out = {item for item in items if not _is_for_rig(item, config.getoption("chosen"))}
    left_out |= {item for item in items if config.getoption("quick") and not _is_quick(item)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    for item in items if PATIENCE > 1 else ():
        own = item.get_closest_marker("timeout")
        seconds = own.args[0] if own else float(config.getini("timeout"))
        item.add_marker(pytest.mark.timeout(seconds * PATIENCE), append=False)


def _is_quick(item):
    return not ({"cluster", "route"} & set(item.fixturenames) or item.get_closest_marker("slow"))


def _is_for_rig(item, only_chosen):
    only, also, without = (_rigs(item, name) for name in ("only_on", "also_on", "not_on"))
    if RIG in without or (only and RIG not in only):
        return False
    return RIG == "current" or (_can_use_rig(item) and (RIG in only | also or not only_chosen))


def _rigs(item, marker):
    return {rig for mark in item.iter_markers(marker) for rig in mark.args}


def _can_use_rig(item):
    if RIG == "guest" and "listener" in item.fixturenames:  # it can reach nothing outside itself
        return False
    route = item.callspec.params.get("route", "") if hasattr(item, "callspec") else ""
    if not route:
        return "cluster" in item.fixturenames and (HAS_HTCONDOR or "htcondor" not in item.nodeid)
    if route == "htcondor-bindings" and not HAS_JOBTUI:
        return False
    return route != "local" and (HAS_HTCONDOR or not route.startswith("htcondor"))
