import csv
import io
import re
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.table.reader import parse_table
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis
from jobtui.services.plan.axes import with_rows

CLEAN = "lr,batch_size,model\n0.10,007,small\n1e-3,16,large net\n"


def axes_of(text, notes=None, file="params.csv"):
    Path(file).write_bytes(text.encode())
    return with_rows(Spec(sweep={"rows": Axis(table=file)}), Path(), None, notes).sweep


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ", " ;\xa0")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "Sweep of March\n\n" + CLEAN,
        "Sweep of March,,\n,,\n" + CLEAN,
        "# lr, size, and model\n" + CLEAN,
        "Exported 2037-01-05, 09:30\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
        f"```csv\n{CLEAN}```\n",
        "".join(f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.replace("\n", "\n---,:--,--:\n", 1).splitlines()),
        CLEAN.replace("batch_size", "batch size"),
        CLEAN.replace("small\n", "small\nlr,batch_size,model\n"),
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(text):
    assert axes_of(text) == {"lr,batch_size,model": Axis(rows=(("0.10", "007", "small"), ("1e-3", "16", "large net")))}


def test_quotes_keep_separators_spaces_and_line_breaks():
    assert parse_table('a,b\n"1,2"," x "\n"two\nlines",\n', "t")[1] == (("1,2", " x "), ("two\nlines", ""))
    assert parse_table('"a"\t"b"\n"1"\t";\n1;"\n', "t")[1] == (("1", ";\n1;"),)
    assert parse_table('name\nfirst one\n""\n', "t") == (("name",), (("first one",), ("",)), ())


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("model name\nresnet\nvgg\nbert\n", "model_name"),
        ("pattern\ncat|dog\nup|down\n", "pattern"),
        ("search pattern\nfish\ncat|dog\nup|down\n", "search_pattern"),
        ("line\ncd /a; make\ncd /b; make\n", "line"),
        ("word\nsome\nword\n", "word"),
    ],
)
def test_the_first_line_heads_one_column_if_it_can(text, name):
    table = parse_table(text, "t")
    assert (table.names, [value for (value,) in table.rows]) == ((name,), text.splitlines()[1:])


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (",lr,model\n0,0.1,a\n1,0.2,b\n", ("lr", "model"), (("0.1", "a"), ("0.2", "b"))),
        ('"","lr","model"\n"1",0.1,"a"\n"2",0.2,"b"\n', ("lr", "model"), (("0.1", "a"), ("0.2", "b"))),
        (",model\nfirst,a\nsecond,b\n", ("model",), (("a",), ("b",))),
        ("\tlr\n0\t0.1\n", ("lr",), (("0.1",),)),
    ],
    ids=["pandas", "R", "named rows", "tabs"],
)
def test_a_first_column_without_a_name_is_passed_over(text, names, rows):
    table = parse_table(text, "t")
    assert (table.names, table.rows) == (names, rows)
    assert list(map(str, table.notes)) == ["t:1: the first column has no name, so it is passed over"]


@pytest.mark.parametrize(
    ("text", "level", "message"),
    [
        ("lr,n\n0.1,1\n#0.2,2\n", "warning", "t: line 3 is passed over as a comment; put a value that starts with #"),
        ('lr,n\n#0.2,"2\n0.1,1\n', "warning", "t: line 2 is passed over as a comment"),
        ("# notes\nlr,n\n0.1,1\n", "note", "t: line 1 is passed over as a comment; the header is line 2: lr, n"),
        ("Run 3: May\nlr,n\n0.1,1\n", "warning", "t: line 1 is passed over as a title; the header is line 2: lr, n"),
        ("lr,n\n\n,\n0.1,1\n", "note", "t: lines 2, 3 are passed over as empty"),
        ("lr,n\n0.1,1\nlr,n\n", "note", "t: line 3 is passed over as a repeat of the header"),
        ("|lr|n|\n|---|---|\n|0.1|1|\n", "note", "t: line 2 is passed over as layout"),
        ("lr,n n\n0.1,1\n", "note", "t:1: the header's 'n n' is the parameter {n_n}"),
    ],
)
def test_what_is_passed_over_is_a_problem_at_the_axis(text, level, message):
    notes = []
    (axis,) = axes_of(text, notes, "t").values()
    assert axis.rows == (("0.1", "1"),)
    assert [(note.field, note.level, note.message[: len(message)]) for note in notes] == [
        ("sweep.rows", level, message)
    ]


def test_a_header_that_stands_apart_like_a_title_gets_a_warning():
    table = parse_table("My models\n\nmodel\nresnet\n", "t")
    (warning,) = (note.message for note in table.notes if note.level == "warning")
    assert (table.names, warning.endswith("if line 1 is a title, start it with #")) == (("My_models",), True)


def test_a_quoted_value_may_start_with_a_hash():
    assert parse_table('colour,n\n"#f00",1\n', "t") == (("colour", "n"), (("#f00", "1"),), ())


@given(
    st.lists(st.sampled_from(["a", "b c", "a,b", "c|d", "e;f", "1,2", "1", "#3,4", "", ",", ",x", "T: 1"]), max_size=9)
)
def test_every_line_is_the_header_or_a_row_or_reported(lines):
    try:
        table = parse_table("".join(f"{line}\n" for line in lines), "t")
    except InputError as error:
        assert str(error).startswith("t:")
        return
    reported = re.findall(r"t: lines? ([\d, ]+) (?:is|are) passed over", "\n".join(map(str, table.notes)))
    assert 1 + len(table.rows) + sum(len(numbers.split(",")) for numbers in reported) == len(lines)


@pytest.mark.slow
def test_a_table_of_too_many_values_is_refused_before_they_are_kept():
    text = ",".join(f"c{n}" for n in range(100)) + "\n" + (",".join(["12"] * 100) + "\n") * 31_000
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more values than the limit of 3,000,000"):
            parse_table(text, "t")
        assert tracemalloc.get_traced_memory()[1] < 5 * 2**20
    finally:
        tracemalloc.stop()


REFUSED = [
    ("", "t: the table is empty"),
    ('""', "t:1: the header names no parameter"),
    ("a,b\n", "t: no rows under the header"),
    ("a,b\n1,2\n3\n", "t:3: 1 value, but the header names 2: a, b"),
    ("a,b\n1,2\n3,4,5\n", "t:3: 3 values, but the header names 2"),
    ("a,,b\n1,2,3\n", "t:2: a column has a value here but no name"),
    ("pattern\ncat,dog\nup,down\n", "t:1: the header could be this line or line 2"),
    ("prompt\nhello, you!\n", "t:2: 2 values, but the header names 1: prompt; a value with ',' needs quotes"),
    ("size (px),model\nsmall,resnet\nlarge,vgg\n", "t:1: 'size_(px)' cannot name a parameter"),
    ("model (short)\nresnet\nvgg\n", "t:1: 'model_(short)' cannot name a parameter"),
    ("colour\n#f00\n", "t: no rows under the header; t: line 2 is passed over as a comment"),
    ("a,a\n1,2\n", "t:1: two columns are named a"),
    ("0.1,4\n0.2,8\n", "t:1: '0.1' cannot name a parameter"),
    ("a;b\n0,5;1\n", "t:2: 0,5 looks like a decimal comma; write 0.5"),
    ('a,b\n1,"open\n2,3\n', "t:2: a quote is never closed"),
    ("a,b\n1,2\n3,4\nTotal,6\n", "t:4: this looks like a row of totals"),
    ("a,b\n,(ms)\n1,2\n", "t:2: this looks like a row of units"),
    ("a,b,c\n,-,-\n1,2,3\n", "t:2: this looks like a row of units"),
    ("a\n" + "1\n" * 1_000_001, "limit of 1,000,000 tasks"),
    ("a,b\n" + "," * 10**7, "limit of 100,000 characters"),
    (",".join(f"a{n}" for n in range(1001)) + "\n" + "1," * 1000 + "1", "more columns than the limit of 1,000"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_refusal_names_the_line_and_the_cause(text, message):
    with pytest.raises(InputError) as refusal:
        parse_table(text, "t")
    assert message in str(refusal.value)


@given(st.lists(st.tuples(*[st.text(' ,;\t"\né1x', min_size=1, max_size=6)] * 2), min_size=1), st.sampled_from(",;\t"))
def test_what_a_spreadsheet_quotes_reads_back(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([("a", "b"), *rows])
    assert parse_table(file.getvalue(), "t") == (("a", "b"), tuple(rows), ())


@given(st.text(',;\t|"\n\r\0 #ab1', max_size=30))
def test_any_text_is_refused_or_is_a_rectangle(text):
    try:
        names, rows, _ = parse_table(text, "t")
    except InputError as error:
        assert str(error).startswith("t:")
    else:
        assert {len(row) for row in rows} == {len(set(names))}
