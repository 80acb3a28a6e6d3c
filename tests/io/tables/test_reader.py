import csv
import io
import random

import openpyxl
import pytest

from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.tables import (
    open_table,
    read_table,
)

ROWS = [["1", "one two"], ["2", "café"]]


def parse_table(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    table = read_table(io.BytesIO(data), "t.csv", **options)
    column_count = len(table.columns) or None
    return table.columns, [[cell.strip() for cell in cells[:column_count]] for _, cells in table]


@pytest.mark.parametrize("names", [[], ["TEXT"]])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "form",
    [
        "id,text\n1,one two\n2,café",
        "\ufeffid,text\r\n1,one two\r\n2,café\r\n",
        "id,text\r1,one two\r2,café\r",
        "sep=,\nid,text\n1,one two\n2,café\n",
        "\nid,text\n\n1,one two\n,\n  \n2,café\n\n",
        "Report,\n,\nid,text\n1,one two\n2,café\n",
        "Report\n# made today\nid,text\n1,one two\n2,café\n",
        "id,text,\n1,one two,\n2,café,\n",
        "id,text\n1,one two,\n2,café,\n",
        '"id","text"\n"1","one two"\n"2","café"\n',
        "id , text\n1, one two\n2, café\n",
    ],
)
def test_saved_forms_give_the_same_table(form, separator, names):
    assert parse_table(form.replace(",", separator), expected_names=names) == (["id", "text"], ROWS)


@pytest.mark.parametrize("separator", ",;\t|")
def test_csv_module_output_round_trips(separator, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 7)
    rng = random.Random(0)
    for _ in range(300):
        column_count = rng.randint(1, 4)
        alphabet = ["a", "é", " ", ",", ";", "|", '"', "\n", "\u2028", "#"]
        rows = [
            [
                "x" + "".join(rng.choices(alphabet, k=rng.randrange(8))) + "x"
                for _ in range(column_count)
            ]
            for _ in range(rng.randint(1, 6))
        ]
        header, output = ["text", "b", "c", "d"][:column_count], io.StringIO()
        csv.writer(output, delimiter=separator).writerows([header, *rows])
        assert parse_table(output.getvalue(), expected_names=["text"]) == (header, rows)


def test_unbalanced_quotes_in_tsv_do_not_merge_rows():
    texts = ['"Hello, she said', 'and left."', '"Yes," he said', '5" nail', '"']
    for form in ("{n}\t{text}\n", "{text}\t{n}\n"):
        lines = [form.format(n=n, text=text) for n, text in enumerate(texts)]
        _, rows = parse_table(form.format(n="id", text="text") + "".join(lines))
        assert rows == [line[:-1].split("\t") for line in lines]
    assert parse_table('text\n"Yes," he said\nno\n', tsv=True)[1] == [['"Yes," he said'], ["no"]]


def test_a_single_column_keeps_its_commas():
    assert parse_table("Text\na, b\nc, d\n", expected_names=["text"]) == (
        ["Text"],
        [["a, b"], ["c, d"]],
    )


def test_a_cell_equal_to_a_column_name_is_not_a_header():
    columns, rows = parse_table("id,kind,body\n1,text,hi\n2,image,ho\n", expected_names=["text"])
    assert (columns, len(rows)) == (["id", "kind", "body"], 2)


@pytest.mark.parametrize("text", ["a b 1,5\nc  d 2,5\n", "# x y\na\tb\t1,5\nc\td\t2,5\n"])
def test_tables_without_a_header(text):
    assert parse_table(text, header=False, spaces=True)[1] == [["a", "b", "1,5"], ["c", "d", "2,5"]]


def test_a_short_first_row_is_not_taken_for_a_title():
    text = "a,b,c\nd,e,f,g\nh,i,j,k\n"
    assert len(parse_table(text, header=False, ragged=True)[1]) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,text\n1,a\n2,"b\n3,c\n', "t.csv, line 3: a quote"),
        ('id,text\n1,"a\n2,"b"\n', "line 2: a quote"),
        ('id,text\n1,"a\nb"\n2,b,c\n3,d\n', "line 4: this row has 3"),
        ("id,text,note\n1,a,\n2,b, c,\n3,d,\n", "line 3: this row has 4"),
        ("id\ttext\n1\ta\n2\n3\tc\n", "line 3: this row has 1"),
        (b"id,text\r1,a\r2,caf\xe9\r", "line 3: .*--encoding"),
        ("id,text\n1,a".encode("utf-16-le"), "line 1 .a NUL.*--encoding"),
    ],
)
def test_errors_name_the_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_table(text)


def test_long_fields_are_read_up_to_the_limit(monkeypatch):
    text = "id,text\n1," + "a " * 300_000
    assert len(parse_table(text)[1][0][1]) == 599_999
    monkeypatch.setattr(encoding, "MAX_RECORD_LENGTH", 500_000)
    with pytest.raises(InputError, match=r"line 2: .*500,000"):
        parse_table(text)


def test_columns_are_found_exactly_or_in_any_case():
    table = read_table(io.BytesIO(b"Word  1,a,A,bb,BB\n"), "t.csv")
    assert [table.find_column(name) for name in ("word 1", "a", "A")] == [0, 1, 2]
    with pytest.raises(InputError, match="more than one"):
        table.find_column("Bb")
    with pytest.raises(InputError, match=r"no column 'x'.*'a', 'A'"):
        table.find_column("x")


def test_a_workbook_names_the_sheets_that_were_not_read(tmp_path, caplog):
    book = openpyxl.Workbook()
    first, second = book.create_sheet("First"), book.create_sheet("Second")
    for row in (["Title"], [], ["id", "text"], [1, "one two"], [2, "café"]):
        first.append(row)
        second.append(row)
    book.save(tmp_path / "t.xlsx")
    with open_table(tmp_path / "t.xlsx") as table:
        assert list(table) == list(zip([4, 5], ROWS, strict=True))
    assert "'Second'" in caplog.text
