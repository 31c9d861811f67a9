"""The ClassAd conditions that choose a GPU."""

from __future__ import annotations

from jobtui.model.gpus import card_and_size, least_reported, name_pattern, names_a_slice
from jobtui.model.plan import Step
from jobtui.schedulers.htcondor.client import literal, quoted


def gpu_conditions(step: Step, prefix: str) -> list[str]:
    gpus = step.spec.resources.gpus
    if not gpus.wanted:
        return []
    terms = _model_conditions(step, prefix)
    if isinstance(gpus.capability, tuple):
        terms.append(_any_of([f"{prefix}Capability == {version}" for version in gpus.capability]))
    elif gpus.capability:
        terms.append(f"{prefix}Capability >= {gpus.capability}")
    if gpus.memory:
        terms.append(f"{prefix}GlobalMemoryMb >= {least_reported(gpus.memory):d}")
    if gpus.cuda:
        terms.append(f"{prefix}MaxSupportedVersion >= {gpus.cuda.pair[0] * 1000 + gpus.cuda.pair[1] * 10}")
    return list(filter(None, terms))


def _model_conditions(step: Step, prefix: str) -> list[str]:
    gpus = step.spec.resources.gpus
    if step.gpu_models and (gpus.models or gpus.exclude):
        return [_any_of([f"{prefix}DeviceName == {literal(quoted(model.name))}" for model in step.gpu_models])]
    # A slice's device name holds its card's, and the driver always adds MIG.
    is_whole = f"!{_name_holds('MIG', prefix)}"
    not_excluded = [f"!{_is_model(name, prefix)}" for name in gpus.exclude]
    if any(map(names_a_slice, gpus.models)):
        wanted = [
            _is_model(name, prefix) if names_a_slice(name) else f"({_is_model(name, prefix)} && {is_whole})"
            for name in gpus.models
        ]
        return [_any_of(wanted), *not_excluded]
    if not gpus.is_choosy and not step.gpu_models:  # any GPU, in a pool that is not known to have slices
        return []
    wanted = [_is_model(name, prefix) for name in gpus.models]
    return list(dict.fromkeys([_any_of(wanted), *not_excluded, is_whole]))


def _is_model(name: str, prefix: str) -> str:
    """H100 80GB is also the H100 PCIe, whose name has no size."""
    card, size = card_and_size(name)
    if not size:
        return _name_holds(name, prefix)
    memory = f"{prefix}GlobalMemoryMb"
    return f"({_name_holds(card, prefix)} && {memory} >= {least_reported(size):d} && {memory} <= {size:d})"


def _name_holds(name: str, prefix: str) -> str:
    return f'regexp({literal(quoted(name_pattern(name)))}, {prefix}DeviceName, "i")'


def _any_of(terms: list[str]) -> str:
    return f"({' || '.join(terms)})" if len(terms) > 1 else "".join(terms)
