import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.workload import as_json, as_records, read_schedule
from jobtui.model.errors import InputError
from jobtui.model.workload import MAX_JOBS

SETTINGS = """\
;; one kind of user
{:cook-api-uri "unused"
 :sim-model {:label "Trial" :duration-seconds 300
             :user-profiles [{:usernames ["ann" "bob"] :docker-tendency 0.1 :group-tendency 0.5
                              :group-size {:mean 3 :std-dev 1 :floor 2 :ceiling 5}
                              :seconds-between-jobs {:mean 7.5 :std-dev 0.5 :floor 0 :ceiling 60}
                              :job-duration {:mean 90 :std-dev 20 :floor 1 :ceiling 3600}
                              :job-memory {:mean 2048, :std-dev 256, :floor 1, :ceiling 4096}
                              :job-cpu {:mean 2.0 :std-dev 0 :floor 1.0 :ceiling 4.0}}]}}
"""
MODEL = """\
duration: 5m
users:
  - names: ann, bob
    group_tendency: 0.5
    group_size: {mean: 3, std_dev: 1, floor: 2, ceiling: 5}
    gap: {mean: 7.5s, std_dev: 0.5, floor: 0s, ceiling: 1m}
    duration: {mean: 1m30s, std_dev: 20, floor: 1, ceiling: "1:00:00"}
    memory: {mean: 2 GB, std_dev: 256M, floor: 1, ceiling: 4g}
    cpus: 2
"""
SCHEDULE = """\
{:label "Two" :duration-seconds 10
 :users [{:username "ann" :profile {:description "any"}
          :jobs ({:at-ms 2500 :name "b" :priority 7 :duration 9 :memory 512 :cpu 2.0 :exit-code 1 :group "group-0"})}
         {:username "bob" :jobs [{:at-ms 40 :name "a" :priority 0 :duration 3 :memory 64 :cpu 0.5 :exit-code 0}]}]}
"""
JOB = {"exit_code": 0.0, "at": 0, "user": "ann", "name": "a", "duration": 1}


def read(text, name="workload"):
    Path(name).write_bytes(text.encode())
    return read_schedule(Path(name), 5)


def test_cooks_settings_and_our_model_give_one_schedule():
    jobs = read(SETTINGS)
    assert len(jobs) == pytest.approx(2 * 300 / 7.5, abs=3)
    assert jobs == read(MODEL) == read(as_json(jobs))


def test_cooks_schedule_is_read_in_order_of_time_and_in_seconds():
    assert as_records(read(SCHEDULE)) == [
        {"at": 0.04, "user": "bob", "name": "a", "priority": 0, "duration": 3, "memory": 64, "cpus": 0.5,
         "group": None, "exit_code": 0},
        {"at": 2.5, "user": "ann", "name": "b", "priority": 7, "duration": 9, "memory": 512, "cpus": 2,
         "group": "group-0", "exit_code": 1},
    ]  # fmt: skip


@pytest.mark.parametrize("text", [SETTINGS, MODEL, SCHEDULE, json.dumps([JOB], indent=1)], ids=range(4))
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert read("\ufeff\r\n" + text.replace("\n", " \r\n\r\n").rstrip(), "SAVED.TXT") == read(text)


def test_keys_may_be_in_any_case():
    assert read(MODEL.upper().replace("ANN, BOB", "ann, bob")) == read(MODEL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("version: 2\n" + MODEL, "format version 1, not 2"),
        (MODEL.replace("gap:", "gaps:"), "workload:6: users.0.gaps: unknown key; did you mean gap"),
        (MODEL.replace("    cpus: 2\n", ""), "workload:3: users.0.cpus: needs a mean"),
        (MODEL.replace("floor: 2,", "floor: 9,"), "group_size: its floor is above its ceiling"),
        (MODEL.replace("2 GB", "lots"), "memory: 'lots' is not a size"),
        (MODEL.replace("7.5s", "-1"), "gap.mean: must be at least 0"),
        (MODEL.replace("7.5s", "nan"), "gap.mean: 'nan' is not a number"),
        (MODEL.replace("5m", "soon"), "duration: 'soon' is not a length of time"),
        (MODEL.replace("bob", "ann"), "ann is named twice"),
        (SETTINGS.replace(":mean 90", ':mean "x"'), "user-profiles.0.job-duration"),
        (SETTINGS.replace(":duration-seconds 300", ""), "duration-seconds: is required"),
        (SETTINGS.replace(":usernames", ":description"), "user-profiles.0.description: expected one value"),
        (SETTINGS.replace("]}}", "}}"), "workload:9: not valid EDN: unexpected }"),
        (SETTINGS.replace("]}}", "]}"), "a bracket is not closed"),
        ("{:model [#db/id[:a]]}", "neither Cook's settings nor a schedule"),
        ("{:shares []}", "neither Cook's settings"),
        ("{:a " + "[" * 5000 + "]" * 5000 + "}", "not valid EDN"),
        (SCHEDULE.replace('"b"', '"a"'), "job 1 of bob: name: two jobs are named a"),
        (SCHEDULE.replace(":at-ms 40", ""), "job 1 of bob: at: is required"),
        (json.dumps([JOB | {"exit_code": "0; date"}]), "job 1: exit_code: '0; date' is not a whole number"),
        (json.dumps([JOB])[:-1], "workload:1: not valid JSON"),
        (json.dumps([JOB] * (MAX_JOBS + 1)), f"the limit is {MAX_JOBS:,}"),
        ("{:users [" + "[]" * 500_000 + "]}", "or 400,000 values"),
        ("#" * (4 * 2**20 + 1), "larger than the limit of 4 MiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_its_cause(text, message):
    with pytest.raises(InputError) as caught:
        read(text)
    assert message in str(caught.value)


@given(
    st.sampled_from([SETTINGS, MODEL, SCHEDULE]),
    st.integers(0, 600),
    st.integers(0, 30),
    st.text('[]{}#:"^/\\1 ', max_size=3),
)
def test_a_damaged_file_is_read_or_refused(text, start, length, insert):
    start %= len(text)
    try:
        jobs = read(text[:start] + insert + text[start + length :])
    except InputError as error:
        assert str(error).startswith(("workload", "the model"))
    else:
        assert all(job.name and job.user and job.at >= 0 for job in jobs)
