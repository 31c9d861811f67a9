import pytest

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.model.run import Run
from jobtui.policy.summary import summary_of
from jobtui.services.feed.notices import Notifier
from jobtui.tui.common.arrange import ROW_SORTS, arranged, facts_of

SWEEP = [Job("9_0", "9", 0, state="running"), Job("9_1", "9", 1, state="failed")]
ROWS = [
    Job("10", "10", name="Train failed models", state="pending", submitted=5),
    Job("8", "8", name="eval", state="failed", submitted=5),
    summary_of(Group("sweep-1", {"": SWEEP}, [], Run(1, "sweep-1", "sweep", 7, labels={"project": "meta"}))),
]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", ["sweep-1", "10", "8"]),
        ("TRAIN", ["10"]),
        ("state:fail", ["sweep-1", "8"]),
        ("fail -name:eval", ["sweep-1", "10"]),
        ("label:project=meta", ["sweep-1"]),
        ("id:9", ["sweep-1"]),
        ("[(*", []),
    ],
)
def test_filter_words(query, ids):
    assert [row.id for row in arranged(ROWS, query, facts_of, ROW_SORTS["newest, active first"])] == ids


def test_ids_sort_as_numbers():
    assert [row.id for row in arranged(ROWS, "", facts_of, ROW_SORTS["id"])] == ["8", "sweep-1", "10"]


def test_what_had_ended_before_is_no_news_and_a_flood_is_one_notice():
    notifier = Notifier(Profile())

    def jobs(state):
        return [Job("old", state="failed"), *(Job(str(n), state=state) for n in range(50))]

    assert notifier.news(jobs("running")) == []
    assert [notice.message for notice in notifier.news(jobs("completed"))] == ["50 completed, 0 with failures"]
    assert notifier.news(jobs("completed")) == []
