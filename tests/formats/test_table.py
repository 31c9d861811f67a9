import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.table import parse_table
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis
from jobtui.services.axes import with_rows

CLEAN = "lr,batch_size,model\n0.10,007,small\n1e-3,16,large net\n"


def axes_of(text):
    Path("params.csv").write_bytes(text.encode())
    return with_rows(Spec(sweep={"rows": Axis(table="params.csv")}), Path.cwd(), None).sweep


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
    assert parse_table('List of names\nname\nfirst one\n""\n', "t") == (("name",), (("first one",), ("",)))


REFUSED = [
    ("", "t: the table is empty"),
    ('""', "t:1: the header names no parameter"),
    ("a,b\n", "t: no rows under the header"),
    ("a,b\n1,2\n3\n", "t:3: 1 value, but the header names 2: a, b"),
    ("a,b\n1,2\n3,4,5\n", "t:3: 3 values, but the header names 2"),
    ("a,,b\n1,2,3\n", "t:2: a column has a value here but no name"),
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
    assert parse_table(file.getvalue(), "t") == (("a", "b"), tuple(rows))


@given(st.text(',;\t|"\n\r\0 #ab1', max_size=30))
def test_any_text_is_refused_or_is_a_rectangle(text):
    try:
        names, rows = parse_table(text, "t")
    except InputError as error:
        assert str(error).startswith("t:")
    else:
        assert {len(row) for row in rows} == {len(set(names))}
