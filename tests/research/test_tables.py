"""Tables as people save them read as the clean one does."""

import io
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from greensand.orchestrator.inputs.sources import Sources
from greensand.orchestrator.inputs.tables import read_csv
from greensand.orchestrator.runtime.errors import InvalidInput

HEAD = "town,day,sales\n"
BODY = "Köln,2024-01-15,1200.5\nOslo,2024-02-03,-35\nRome,2024-03-28,\nBern,2024-04-09,7.25\n"
CLEAN = HEAD + BODY
GERMAN = (
    "town;day;sales\nKöln;15.01.2024;1.200,5 €\nOslo;03.02.2024;−35 €\nRome;28.03.2024;n/a\n"
    "Bern;09.04.2024;7,25 €\n"
)
SAVED = {
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "German": f"sep=;\n{GERMAN}".encode(),
    "accounts": HEAD + 'Köln,1/15/2024,"$1,200.5"\nOslo,2/3/2024,($35)\nRome,3/28/2024,-\n'
    "Bern,4/9/2024,$7.25\n",
    "title and notes": f"Sales, all towns\n\n{CLEAN},,\nSource: the till,,\n",
    "export details": f"By,Ann,Smith\nOn,2024-05-01,\n\n{CLEAN}",
    "comments": f"# Made up, for a test, by us\n# of tables\n{CLEAN}",
    "total": f"{CLEAN}Total,,1172.75\n",
    "units": f"{HEAD},,EUR\n{BODY}",
    "groups": f"Where,Figures,\n{CLEAN}",
    "header again": CLEAN.replace("Rome", f"{HEAD}Rome"),
    "no header": BODY,
    "padding": CLEAN.replace(",", " , ").replace("\n", ",\n").replace("ö", "o\u0308"),
}


async def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return await Sources.read([folder / name])


@pytest.mark.parametrize("way", SAVED)
async def test_a_table_as_people_save_it(tmp_path, way):
    sources = await read(tmp_path, "Sales 1.CSV", SAVED[way])
    header, _, rows = sources.library.tables["tables/sales_1.csv"].partition("\n")
    assert (rows, sources.doubts) == (BODY, ())
    assert "sales" in header or way == "no header"


async def test_a_workbook(tmp_path):
    book = Workbook()
    for row in (["Sales"], [], ["town", "day", "share"], ["Oslo", datetime(2024, 2, 3), 0.125]):
        book.active.append(row)
    book.active.append([None, datetime(2024, 3, 1), 0.01234])
    book.active.merge_cells("A4:A5")
    book.active["C4"].number_format = book.active["C5"].number_format = "0%"
    book.create_sheet("empty")
    book.save(data := io.BytesIO())
    sources = await read(tmp_path, "a.xlsx", data.getvalue())
    table = "town,day,share (%)\nOslo,2024-02-03,12.5\nOslo,2024-03-01,1.234\n"
    assert sources.library.tables == {"tables/a.csv": table}
    assert sources.library.passages["S1.1"].text.startswith("Sales\n")

    book.active["C6"] = "=C4+C5"
    book.save(data := io.BytesIO())
    with pytest.raises(InvalidInput, match="no value for the formula in Sheet!C6"):
        await read(tmp_path, "a.xlsx", data.getvalue())


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nNA,1,2\nUS,3,4\n",
        "from,to\n2001,2005\n2006,2010\n2011,2015\n",
        "zip,n\n01234,5\n00501,7\n",
        "n\n1\n2\n",
        "name,town\nAnn,Oslo\nBo,\n",
    ],
)
def test_a_clean_table_stays_as_it_is(text):
    assert read_csv(text, "a").csv() == text


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("a;b\nx;1.234\ny;12\n", "whether 1.234, in row 2"),
        ("a,b\nx,1\ny,1,200\nz,3\n", "more cells in row 3"),
        ('a,b\n"x,1\ny,2\n', "open quote"),
        ("a,b\n", "no rows"),
    ],
)
def test_what_could_be_misread_is_refused(text, why):
    with pytest.raises(InvalidInput, match=why):
        read_csv(text, "a")


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (("01/02/2024", "03/04/2024", "05/06/2024"), "the day or the month first"),
        (("5 kg", "300 g", "2 kg"), "mixes g and kg"),
        (("1", "about 2", "3"), "'about 2' among its numbers"),
        (("North", "north", "South"), "both 'North' and 'north'"),
    ],
)
def test_what_is_unclear_is_left_and_named(cells, why):
    sheet = read_csv("n,it\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)), "a")
    assert [row[1] for row in sheet.rows] == list(cells) and why in sheet.doubts[0]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*',,;\n\n"#-. ', "1", "2020", "1,5", "a", "Total", "é"])))
def test_any_text_is_a_rectangle_or_a_clear_error(pieces):
    try:
        sheet = read_csv("".join(pieces), "The table")
    except InvalidInput as error:
        assert str(error).startswith("The table ")
    else:
        assert {len(row) for row in sheet.rows} == {len(sheet.columns)}
