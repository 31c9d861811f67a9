"""Asking HTCondor for ClassAds. The bindings answer the same command lines as the tools: see bindings.py."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from jobtui.model.errors import InputError
from jobtui.model.people import Whose
from jobtui.model.profile import Profile
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.queries import release_in

# A string may hold tabs and line breaks, which condor_q prints raw.
FIELD, RECORD = "\x1f", "\x1e"
_BOUND_TOOLS = "q history status submit rm hold release qedit config_val version userprio"


def quoted(text: str) -> str:
    """A ClassAd string."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def literal(text: str) -> str:
    """Text that a submit file takes as it is: no macro, no match-time $$(), no continued line."""
    return text.replace("$$(", "$$ (").replace("$", "$(DOLLAR)") + ("$(nothing)" if text.endswith("\\") else "")


def schedd_option(schedd: str) -> list[str]:
    return ["-name", schedd] if schedd else []


def formats(attributes: Sequence[str]) -> list[str]:
    """The options that make a tool print a table."""
    ends = [FIELD] * (len(attributes) - 1) + [RECORD]
    return [word for name, end in zip(attributes, ends, strict=True) for word in ("-format", f"%v{end}", name)]


def split_rows(table: str) -> list[list[str]]:
    return [record.split(FIELD) for record in table.split(RECORD)[:-1]]


def has_bindings() -> bool:
    return bool(find_spec("htcondor2"))


class Client:
    def __init__(self, commands: Commands, profile: Profile) -> None:
        self.commands = commands
        self._project_attribute = profile.htcondor.project_attribute.lstrip("+")
        wanted, tools = profile.htcondor.client, profile.tools
        has_tools = bool(tools.folder or tools.setup or tools.commands or shutil.which("condor_q"))
        self.uses_bindings = wanted == "bindings" or (
            wanted == "auto" and commands.transport.is_local and not has_tools and has_bindings()
        )
        if self.uses_bindings and not commands.transport.is_local:
            raise InputError("htcondor.client: the bindings work on the login node only; over SSH use tools")
        if self.uses_bindings:
            program = [sys.executable, os.path.join(os.path.dirname(__file__), "bindings.py")]
            commands.stand_ins |= {f"condor_{tool}": [*program, tool] for tool in _BOUND_TOOLS.split()}

    def constraint_for(self, whose: Whose) -> str:
        terms = [f"Owner == {quoted(whose.user)}"] if whose.user else []
        if whose.account and self._project_attribute:
            terms.append(f"{self._project_attribute} == {quoted(whose.account)}")
        elif whose.account:  # older submit files set only the second, as GROUP.USER
            group = quoted(whose.account)
            terms.append(f'(AcctGroup == {group} || AccountingGroup == strcat({group}, ".", Owner))')
        if whose.job:
            terms.append(f"(ClusterId == {whose.job.group} || DAGManJobId =?= {whose.job.group})")
        return " && ".join(terms)

    def table(self, tool: str, attributes: Sequence[str], *options: str) -> str:
        """Each attribute evaluated in each ad, between FIELD and RECORD marks."""
        return self.commands.run(tool, *options, *formats(attributes), timeout=120).text

    def rows(self, tool: str, attributes: Sequence[str], *options: str) -> list[list[str]]:
        return split_rows(self.table(tool, attributes, *options))

    def machines(self, attributes: Sequence[str], constraint: str = "true") -> list[list[str]]:
        return self.rows("condor_status", attributes, "-constraint", constraint)

    def machine_ads(self, constraint: str = "true") -> str:
        return self.commands.run("condor_status", "-long", "-constraint", constraint).text

    def setting(self, name: str) -> str:
        return self.commands.attempt("condor_config_val", name).text.strip()

    def version(self) -> str:
        return release_in(self.commands.run("condor_version").text)
