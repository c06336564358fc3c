import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adbandit.importers.text import read_text

seeded = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Brand™", "€10 ÅÄÖ", "• ½ price", "Été"])
def test_symbols_in_a_short_file_are_not_misread(saved, name, encoding):
    for text in (f"ad,impressions,clicks\n{name},48133,84\n", f"{name}\n"):
        assert read_text(saved(text, encoding)) == text


@seeded
@given(
    text=st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_any_unicode_text_reads_back_as_saved(saved, text, encoding):
    assert read_text(saved(text, encoding)) == text


def test_one_accent_at_the_end_of_a_long_file_is_read(saved):
    text = "a,1,1\n" * 2_000_000 + "é"
    assert read_text(saved(text, "cp1252")) == read_text(saved(text, "utf-8")) == text
