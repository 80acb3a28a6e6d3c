import zipfile

import openpyxl
import pytest

import permutext as pt
from permutext.io import zip_limits

NOTES = [["About"], ["Exported on Monday"]]


@pytest.fixture
def write_workbook(tmp_path):
    def write(**sheets):
        workbook = openpyxl.Workbook(write_only=True)
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


@pytest.mark.parametrize(("rules", "expected"), [(1, "Exported on Monday"), (2, "one two")])
def test_the_sheet_with_the_text_column_is_read_except_by_old_models(
    write_workbook, rules, expected
):
    path = write_workbook(Notes=NOTES, Data=[["id", "Text"], [1, "one two"]])
    assert list(pt.read(path).iter_records(pt.Tokenizer(rules=rules))) == [expected]


def test_several_sheets_with_text_must_be_selected(write_workbook):
    path = write_workbook(Notes=NOTES, A=[["text"], ["one"]], B=[["id", "text"], [1, "two"]])
    with pytest.raises(pt.InputError, match=r"--column 'A!text'.*--column '\*!text'"):
        list(pt.read(path))
    assert list(pt.read(path, column="B!text")) == ["two"]
    assert list(pt.read(path, column="*!text")) == ["one", "two"]


def test_a_sheet_of_notes_is_never_the_default(write_workbook):
    path = write_workbook(Notes=NOTES, Data=[["id", "body"], [1, "one two"]])
    with pytest.raises(pt.InputError, match="'Data!body'"):
        list(pt.read(path))
    assert (
        list(pt.read(path, column="body")) == list(pt.read(path, column="Data!body")) == ["one two"]
    )


def test_a_test_set_is_found_after_a_sheet_of_notes(write_workbook):
    path = write_workbook(Notes=NOTES, Data=[["cat", "dog", 7.5]])
    assert pt.read_test(path).items == [["cat", "dog"]]


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_VALUE_BYTES", "a value of more"), ("UNLIMITED_EXPANSION_BYTES", "expands to")],
)
def test_a_huge_cell_is_rejected_before_it_is_parsed(write_workbook, monkeypatch, limit, message):
    monkeypatch.setattr(zip_limits, limit, 100_000)
    path = write_workbook(Data=[["text"], ["huge"]])
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"huge", b"a" * 4_000_000))
    with pytest.raises(pt.InputError, match=message):
        list(pt.read(path))
