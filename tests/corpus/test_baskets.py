import gzip
import json
import random

import numpy as np
import pandas as pd
import pytest

import permutext as pt

_rng = random.Random(0)
BASKETS = [_rng.sample(range(100, 130), _rng.randint(1, 6)) for _ in range(40)]
ROWS = [(f"b{index}", item) for index, basket in enumerate(BASKETS) for item in basket]
# The rows of different baskets alternate, and each basket keeps its order.
INTERLEAVED_ROWS = [
    (f"b{index}", basket[position])
    for position in range(6)
    for index, basket in enumerate(BASKETS)
    if position < len(basket)
]


def compute_fingerprint(source):
    return pt.preset("items").update(source).fingerprint()


def format_lines(rows, separator=",", ending="\n"):
    return "".join(separator.join(map(str, row)) + ending for row in rows)


@pytest.fixture(scope="module")
def expected():
    return compute_fingerprint([list(map(str, basket)) for basket in BASKETS])


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        np.array,
        lambda ids: [*map(float, ids), None],
        lambda ids: ", ".join(map(str, ids)),
    ],
)
def test_python_values_of_any_type_give_the_same_ids(convert, expected):
    assert compute_fingerprint(map(convert, BASKETS)) == expected


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", format_lines(BASKETS), {}),
        ("a.dat", format_lines(BASKETS, " ", " \r\n"), {}),
        (
            "a.csv",
            "\ufeff" + format_lines([[*ids, *[""] * (6 - len(ids))] for ids in BASKETS], ";"),
            {},
        ),
        ("a.csv", "Item 1,Item 2,Item 3\n" + format_lines(BASKETS), {}),
        (
            "a.csv",
            pd.DataFrame([dict(enumerate(ids)) for ids in BASKETS]).to_csv(
                index=False, header=False
            ),
            {},
        ),
        ("a.tsv", "# Baskets\n\n" + format_lines(BASKETS, "\t"), {}),
        ("a.csv", "basket,item\n" + format_lines(ROWS), {}),
        (
            "a.txt",
            "Sales\n\nStockCode;InvoiceNo;Qty\n"
            + format_lines([(item, basket, 1) for basket, item in INTERLEAVED_ROWS], ";"),
            {},
        ),
        ("a.csv", "x,y\n" + format_lines(ROWS), {"basket_column": "X", "column": "y"}),
        ("a.csv", format_lines(ROWS), {"basket_column": "1", "column": "2"}),
        ("a.csv", "id,items\n" + format_lines((1, " ".join(map(str, ids))) for ids in BASKETS), {}),
        ("a.jsonl", "\n".join(json.dumps({"ids": ids}) for ids in BASKETS), {"column": "ids"}),
        (
            "a.jsonl",
            "\n".join(json.dumps({"x": x, "y": y}) for x, y in ROWS),
            {"basket_column": "x", "column": "y"},
        ),
    ],
    ids=range(13),
)
def test_file_layouts_give_the_same_baskets(tmp_path, expected, name, content, options):
    (path := tmp_path / name).write_bytes(content.encode())
    assert compute_fingerprint(pt.read(path, **options)) == expected


def test_long_tables_in_frames_workbooks_and_compressed_files(tmp_path, expected):
    frame = pd.DataFrame(INTERLEAVED_ROWS, columns=["order_id", "product_id"])
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    frames = frame, frame.set_axis(["x", "y"], axis=1), frame.assign(price=1.5).iloc[:, ::-1]
    for source in *frames, tmp_path / "a.xlsx", tmp_path / "a.csv.gz":
        assert compute_fingerprint(source) == expected


def test_ids_are_verbatim(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        'Whole Milk,rolls/buns,"a, b",007\nWhole Milk\norder,item\nitem\n'
    )
    model = pt.preset("items").update(path)
    assert set(model.words) == {"Whole Milk", "rolls/buns", "a, b", "007", "order", "item"}
    assert (model.count("Whole Milk"), model.count("whole milk")) == (2, 0)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (format_lines(ROWS), {}, "--basket-column"),
        ("x,y\n" + format_lines(INTERLEAVED_ROWS), {}, "--basket-column"),
        ("x,y\n" + format_lines(ROWS), {"column": "y"}, "--basket-column"),
        ("x,y\n" + format_lines(ROWS), {"column": "y", "basket_column": "z"}, "no column 'z'"),
        ("basket,item\n,1\n", {}, "no basket id"),
    ],
    ids=range(5),
)
def test_an_ambiguous_table_is_an_error(tmp_path, content, options, message):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(pt.InputError, match=message):
        compute_fingerprint(pt.read(path, **options))


def test_baskets_of_one_length_are_not_a_long_table(tmp_path):
    rng = random.Random(1)
    pairs = [rng.sample(range(20), 2) for _ in range(50)]
    (path := tmp_path / "a.csv").write_text(format_lines(pairs))
    assert compute_fingerprint(path) == compute_fingerprint(pairs)


def test_a_fractional_id_is_an_error():
    with pytest.raises(pt.InputError, match=r"1\.5"):
        compute_fingerprint([[1, 1.5]])
