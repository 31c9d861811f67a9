import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats import yamlfile
from jobtui.model.plan import Crew
from jobtui.model.spec import Spec
from jobtui.policy.packing import Demand, pack
from jobtui.policy.site import Site
from jobtui.schedulers import traits_of
from tests.policy.sites import profile_of


def packed(sizes, fields="", site="limits: [{max_queued: 20}]", queued=0):
    spec = yamlfile.parse(f"sweep: {{n: 1..2}}\n{fields}").read(Spec)
    profile = profile_of(f"name: site\nscheduler: slurm\n{site}")
    return pack([Demand(spec, size) for size in sizes], Site(profile, traits_of("slurm"), "alice"), queued)


def test_a_sweep_that_fits_is_not_packed():
    assert packed([20]) == ([None], [])


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=4), st.integers(0, 10))
def test_what_is_queued_never_passes_the_limit_and_the_user_is_told(sizes, queued):
    crews, problems = packed(sizes, queued=queued)
    assert sum(crew.workers if crew else size for crew, size in zip(crews, sizes, strict=True)) + queued <= 20
    assert {position for position, _ in problems} == {position for position, crew in enumerate(crews) if crew}


@pytest.mark.parametrize(
    ("site", "queued", "is_replaced"),
    [
        ("", 0, True),
        ("compute: {submit: false}", 0, False),
        ("limits: [{max_queued: 6}]", 0, True),
        ("limits: [{max_queued: 6}]", 1, False),
        ("limits: [{max_queued: 4}]", 0, False),
    ],
)
def test_killed_workers_are_replaced_where_nodes_may_submit_and_the_queue_has_room(site, queued, is_replaced):
    crews, problems = packed([100], "workers: 4", site, queued)
    assert crews == [Crew(4, None, is_replaced)]
    assert any("no room" in problem.message for _, problem in problems) == ("limits" in site and not is_replaced)


def test_a_worker_gets_time_for_its_share_and_no_more_than_the_site_allows():
    fields = "workers: 4\nresources: {time: 1h}"
    assert packed([8], fields).crews == [Crew(workers=4, time=2 * 3600 + 120, is_replaced=True)]
    [crew], [(_, problem)] = packed([400], fields, "limits: [{max_time: 1d}]")
    assert (crew.time, problem.level) == (86400, "note")


@pytest.mark.parametrize(
    ("fields", "site", "said"),
    [
        ("checkpoint: true", "limits: [{max_queued: 20}]", "needs 400 places in the queue, and site allows 20"),
        (
            "workers: 4\nresources: {time: 1h}",
            "limits: [{max_time: 1d}]\ncompute: {submit: false}",
            "400 tasks of up to 1h may need 4d4h in each of 4 workers, and a job may run 1d",
        ),
    ],
)
def test_what_cannot_fit_is_refused_with_the_numbers(fields, site, said):
    [(_, problem)] = packed([400], fields, site).problems
    assert (problem.level, said in problem.message) == ("error", True), problem


@pytest.mark.parametrize(("queued", "workers"), [(0, 15), (16, 3), (19, 1), (20, 1)])
def test_a_quarter_of_the_room_is_left_free_and_a_full_queue_is_named(queued, workers):
    [crew], problems = packed([100], queued=queued)
    assert crew.workers == workers
    assert any("until one of your jobs ends" in problem.message for _, problem in problems) == (queued == 20)
