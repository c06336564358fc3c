import csv
import io
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adbandit.errors import UserError
from adbandit.importers.counts import Columns, CountsRow, read_counts

HEADER = "ad,impressions,clicks\n"
CLEAN = HEADER + "Crème brûlée,21500,430\nWinter coats,1300,0\n"
ROWS = [CountsRow(None, "Crème brûlée", 21_500, 430), CountsRow(None, "Winter coats", 1_300, 0)]

seeded = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_small_file_reads_the_same_however_it_was_saved(saved, encoding, newline):
    assert read_counts(saved(CLEAN.replace("\n", newline), encoding)) == ROWS


LAYOUTS = {
    "titles and notes": 'My report\n"May 1, 2026"\n\n' + CLEAN + "\nExported on Monday\n# a, b\n",
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes with padding": CLEAN.replace(",", " | "),
    "other headings": "CTR,Link clicks, IMPR. ,Ad_Name\n2%,430,21500,Crème brûlée\n"
    "0%,--,1300,Winter coats\n",
    "a name beside an id": "Ad ID,Ad name,Impressions,Clicks\n7,Crème brûlée,21500,430\n"
    "8,Winter coats,1300,\n",
    "split rows": HEADER + "Crème brûlée,21500,429\nWinter coats,1300,0\nCrème brûlée,0,1\n",
    "joined files": HEADER + "Crème brûlée,21500,430\n\ufeff" + HEADER + "Winter coats,1300,0\n",
    "a total below": CLEAN + "Grand Total,22800,430\n",
    "a total in German": CLEAN + "Gesamt,22800,430\n",
    "a nameless total above": CLEAN.replace(HEADER, HEADER + ",22800,430\n"),
    "totals of more than is listed": CLEAN + "Total: Removed,5,0\nTotal: Account,99000,900\n",
    "subtotals": HEADER + "Crème brûlée,21500,430\nFood Total,21500,430\n"
    "Winter coats,1300,0\nSubtotal,1300,0\nTotal,22800,430\n",
    "a total in another column": "Status,Ad,Impr.,Clicks\nOn,Crème brûlée,21500,430\n"
    "Off,Winter coats,1300,0\nTotal: all,--,30000,500\n",
    "pasted spaces and loose accents": CLEAN.replace("è", "e\u0300").replace("r c", "r\xa0 c"),
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_an_export_gives_the_result_of_a_clean_file(saved, text):
    assert read_counts(saved(text)) == ROWS


@pytest.mark.parametrize(
    "written",
    [
        *(f"1{mark}234{mark}000" for mark in ",. '\xa0\u202f"),
        *["12,34,000", "1234000.0", "1,234,000.00", "1.234.000,000", "1234000.000", "1.234000e6"],
    ],
)
def test_a_count_may_be_written_in_any_country(saved, written):
    [row] = read_counts(saved(f"ad;impressions;clicks\nA;{written};7\n"))
    assert row.impressions == 1_234_000


@pytest.mark.parametrize(
    ("cells", "counts"), [("12400.000,310.000", (12_400, 310)), ("310.000,12", (310_000, 12))]
)
def test_the_rest_of_the_file_says_whether_three_zeros_are_decimals(saved, cells, counts):
    assert read_counts(saved(f"{HEADER}A,{cells}\n")) == [CountsRow(None, "A", *counts)]


@pytest.mark.parametrize("name", ["Total", "Total comfort", "Total: 50% off", "#1 deal", "007"])
def test_an_ad_with_an_awkward_name_is_still_an_ad(saved, name):
    assert read_counts(saved(f"{CLEAN}{name},900,9\n")) == [*ROWS, CountsRow(None, name, 900, 9)]


def test_slots_and_campaigns_keep_namesakes_apart(saved):
    text = "slot,campaign,ad,impressions,clicks\ntop,x,A,5,1\ntop,y,A,6,2\nside,x,A,7,3\n"
    assert read_counts(saved(text)) == [
        CountsRow("top", "A", 5, 1, "x"),
        CountsRow("top", "A", 6, 2, "y"),
        CountsRow("side", "A", 7, 3, "x"),
    ]


def test_named_columns_win_over_recognised_ones(saved):
    path = saved("Ad,Campaign,Seen,Clicks,Taps\nx,A,10,9,1\n")
    columns = Columns(ad="campaign", impressions="Seen", clicks="Taps")
    assert read_counts(path, columns) == [CountsRow(None, "A", 10, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "the file is empty"),
        (HEADER, "line 1: no rows under the header"),
        ("Report\nad,seen,clicks\nA,1,1", "line 2: no 'impressions' .* --impressions-column"),
        ("ad,impr,link clicks,clicks (all)\nA,9,1,2", "line 1: .*'link clicks' or 'clicks .all.'"),
        (HEADER + "A,8,10", "line 2: 'A' has 10 clicks on 8 impressions"),
        (HEADER + "A,12,400,310", "line 2: the header has 3 cells and this line has 4"),
        (HEADER + "A,12400", "line 2: the header has 3 cells and this line has 2"),
        (CLEAN + "B;100;3", "line 4: the header has 3 cells and this line has 1"),
        (HEADER + "A,10.5,1", "line 2: impressions must be a whole number"),
        (HEADER + "A,10,-1", "line 2: clicks must be a whole number"),
        (HEADER + "A,1.2K,1", "line 2: impressions must be a whole number"),
        (HEADER + "A,1.24E+07,1", "line 2: .* has lost digits"),
        (HEADER + "A,1e999,1", "line 2: impressions must be at most"),
        (HEADER + "A,900.000,12.000", "line 2: '900.000' could be 900 or 900000"),
        (HEADER + 'A,"12,400",1.234', "line 2: .* cannot both be thousands"),
        (CLEAN + ",5,1", "line 4: the ad has no name"),
        ("slot," + HEADER + "top,A,5,1\n,B,6,1", "line 3: the slot has no name"),
        (CLEAN + "Total,22000,430", "line 4: 'Total' looks like a total"),
        ('ad,impr,clicks,note\nA,5,1,"oh\nB,5,1,x\nC,5,1,x\n', "line 2: a quote is never closed"),
        ('ad,impr,clicks,note\nA,5,1,"oh\nB,5,1,x\n', "line 2: a quote is never closed"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_line_and_the_cause(saved, text, message):
    with pytest.raises(UserError, match=message):
        read_counts(saved(text))


def test_a_missing_file_and_one_that_is_neither_text_nor_a_workbook_are_refused_plainly(tmp_path):
    path = tmp_path / "report.xlsx"
    with pytest.raises(UserError, match="No such file"):
        read_counts(path)
    for data in (b"PK\x03\x04" + bytes(range(256)), CLEAN.encode("utf-16-le")):
        path.write_bytes(data)
        with pytest.raises(UserError, match=r"save it as UTF-8 \(a spreadsheet as CSV"):
            read_counts(path)


names = st.lists(
    st.sampled_from(["Été", "sale", '"big"', "a,b", "c;d", "50%", "夏季", "🎉", "=1+1", "Größe"]),
    min_size=1,
    max_size=3,
).map(" ".join)
counts = st.tuples(st.integers(999, 10**9), st.integers(0, 999))


@seeded
@given(
    ads=st.dictionaries(names, counts, min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(["", ",", ".", " ", "'"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    order=st.permutations(range(3)),
    with_total=st.booleans(),
)
def test_any_export_reads_back_as_written(saved, ads, separator, mark, encoding, order, with_total):
    lines = dict(ads)
    if with_total:
        lines["Total"] = [sum(column) for column in zip(*ads.values(), strict=True)]
    table = [["Ad name", "Impr.", "Clicks"]]
    table += [[ad, *(f"{n:,}".replace(",", mark) for n in pair)] for ad, pair in lines.items()]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([row[at] for at in order] for row in table)
    expected = [CountsRow(None, ad, *pair) for ad, pair in ads.items()]
    assert read_counts(saved("Ad report\r\n" + text.getvalue(), encoding)) == expected


@seeded
@given(st.text('019,.;"\n\r -eA#\0²') | st.text())
def test_any_text_gives_possible_counts_or_a_message(saved, text):
    with suppress(UserError):
        rows = read_counts(saved(CLEAN + text))
        assert all(0 <= row.clicks <= row.impressions for row in rows)
