import pytest

from adbandit.errors import UserError
from adbandit.importers.catalog import read_catalog

TABLES = """
[slots.top]
segments = ["news"]
[campaigns.acme]
starts = 2026-03-01
ends = 2026-03-31T18:00:00+01:00
[[campaigns.acme.ads]]
title = "Café crème"
"""
ARRAYS = (
    TABLES.replace("[slots.top]", '[[slots]]\nid = "top"')
    .replace("[campaigns.acme]", '[[campaigns]]\nid = "acme"')
    .replace("campaigns.acme.ads", "campaigns.ads")
)


@pytest.mark.parametrize("text", [TABLES, ARRAYS, TABLES.replace("\n", "\r\n")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_either_layout_in_any_encoding_gives_the_same_json(saved, text, encoding):
    campaign = {
        "starts": "2026-03-01",
        "ends": "2026-03-31T18:00:00+01:00",
        "ads": [{"title": "Café crème"}],
    }
    assert read_catalog(saved(text, encoding)) == {
        "slots": {"top": {"segments": ["news"]}},
        "campaigns": {"acme": campaign},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"no \[slots.ID\] or \[campaigns.ID\]"),
        ("[campaign.a]", "unknown section 'campaign'"),
        ("[campaigns]\nname = 'A'", "campaigns.name must be a table"),
        ("[[campaigns]]\nname = 'A'", "number 1 needs an id"),
        ("[[slots]]\nid = 'a'\n[[slots]]\nid = 'a'", "have the id 'a'"),
        ("[campaigns.a]\ncpc = nan", "campaigns.a.cpc: must be a finite number"),
        ("[campaigns.a]\ncpc = 0,40", "line 2.*'cpc = 0,40'"),
        ("[campaigns.a]\nname = \u201cAcme\u201d", "line 2.*curly quotes"),
        ("[campaigns.a]\nname =\xa0'Acme'", "line 2.*no-break spaces"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(UserError, match=message):
        read_catalog(saved(text))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('image = "gone.png"', "ads.0.image: there is no file '.*gone.png'"),
        ('image = "https://shop.example/a.png"', "a link goes in image_url"),
        ('image = "C:\\art\\a.png"', "forward slashes"),
        ('image = "file"\nimage_url = "/images/a.png"', "not both"),
        ('size = "auto"', "needs a file"),
        ('data_json = "{"', "must be a string that holds JSON"),
    ],
)
def test_the_fields_that_only_a_file_has_are_checked(saved, fields, cause):
    with pytest.raises(UserError, match=cause):
        read_catalog(saved(f"[[campaigns.acme.ads]]\n{fields}"))
