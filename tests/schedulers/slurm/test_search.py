"""The search for what a site accepts, against made-up sites whose refusals give no hint."""

import random

import pytest

from jobtui.schedulers.base import Answer
from jobtui.schedulers.slurm.search import Budget, Move, least_needed, search

MOVES = [
    Move(subject, {subject: name}, name)
    for subject, names in (("partition", "pq"), ("constraint", "cd"), ("qos", "rs"), ("account", "a"))
    for name in names
]


def site_that_needs(needed):
    def ask(options):
        unmet = [subject for subject, name in needed.items() if options.get(subject) != name]
        return Answer(is_accepted=not unmet, words=f"Regel {'ABCD'[list(needed).index(unmet[0])]}" if unmet else "")

    return ask


@pytest.mark.parametrize("seed", range(30))
def test_any_two_rules_are_met_within_the_budget_and_nothing_more_is_kept(seed):
    needed = {move.subject: move.name for move in random.Random(seed).sample(MOVES, 2)}
    budget = Budget(site_that_needs(needed), 40)
    found = search({}, MOVES, budget, 30)
    assert least_needed(found, list(found), budget) == needed


def test_a_site_that_accepts_nothing_is_asked_no_more_than_the_budget():
    asked = []
    budget = Budget(lambda options: asked.append(options) or Answer(is_accepted=False, words="no"), 10)
    assert search({}, MOVES, budget, 40) is None
    assert len(asked) == 10
