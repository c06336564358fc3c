"""Numbers as people in several countries type and read them."""

import pytest
from playwright.sync_api import expect

from tests.web.dashboard import Dashboard

PARSE = """async (cases) => {
    const kinds = await import("./dashboard/forms/kinds.js");
    return cases.map(([kind, text]) => {
        try { return kinds[kind].parse(text) } catch ({message}) { return message.slice(0, 8) }
    });
}"""
ROUND_TRIP = """async (cases) => {
    const kinds = await import("./dashboard/forms/kinds.js");
    return cases.map(([kind, value]) => kinds[kind].parse(kinds[kind].format(value)));
}"""
ASKED = "That can"
TYPED = {
    "MONEY": {
        **dict.fromkeys(
            ["1500", "1 500", "1'500", "1.500,00", "1,500.00", "€1500", "1500 $"], 1500
        ),
        **dict.fromkeys(["0,40", "0.40", ".4", "0,400"], 0.4),
        **dict.fromkeys(["1.500", "1,500", "12,345"], ASKED),
        **dict.fromkeys(["1.2.3", "1,500,5", "15 00", "-1", "1e3", ".", "ten"], "Use an a"),
        **{"1.500.000": 1_500_000, "1,50,000.5": 150_000.5, "1234.567": 1234.567, "1,2340": 1.234},
    },
    "COUNT": {"1.500": 1500, "1,500": 1500, "100 000": 100_000, "1.5": "Use a wh"},
    "PERCENTAGE": {"7": 0.07, "12,5 %": 0.125, "33.333": 0.33333, "120": "Use a pe"},
}
VALUES = [
    *(("MONEY", amount) for amount in (0.000001, 0.4, 1.234, 1500, 123.456, 999_999_999.5)),
    *(("COUNT", 10**15), ("INTEGER", -1000), ("DECIMAL", 1.125), ("PERCENTAGE", 0.07)),
]


@pytest.mark.parametrize("locale", ["de-DE", "fr-CH", "en-IN", "ar-EG"])
def test_no_number_is_misread(browser, site, locale):
    cases = [(kind, *case) for kind, typed in TYPED.items() for case in typed.items()]
    with browser.new_context(locale=locale) as context:
        page = context.new_page()
        page.goto(f"{site.url}/healthz")
        assert page.evaluate(PARSE, cases) == [value for _, _, value in cases]
        assert page.evaluate(ROUND_TRIP, VALUES) == [value for _, value in VALUES]


def test_a_german_budget_is_asked_about_and_shown_in_german(browser, site):
    site.book(cpc=0.4)
    with browser.new_context(locale="de-DE") as context:
        dashboard = Dashboard(context.new_page(), site)
        dashboard.open("/campaigns/acme/edit")
        dashboard.sign_in()
        expect(dashboard.field("Price per click")).to_have_value("0,40")
        dashboard.fill({"Budget": "1.500"})
        dashboard.press("Save changes")
        expect(dashboard.error("Budget")).to_contain_text("Write 1500 or 1,50.")
        dashboard.fill({"Budget": "1.500,00"})
        dashboard.press("Save changes")
        expect(dashboard.card("Delivery")).to_contain_text("0,00 of 1.500,00")
    assert site.get("campaigns/acme")["budget"] == 1500
