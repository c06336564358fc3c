"""Selling directly, from the page's keywords to the sponsor's statement."""

from playwright.sync_api import expect

from tests.web.publisher import slot


def test_keywords_come_from_the_slot_or_an_ancestor(publisher, page, ads, book):
    book("golf", slots=["top", "side"], targeting={"keywords": ["ryder cup"]}, max_per_page=2)
    book("house", slots=["top", "side"], priority=-1)
    many = ", ".join(["Ryder Cup", *map(str, range(30))])
    body = f'<main data-adbandit-keywords="{many}">{slot("side", keywords="news")}{slot("top")}'
    page.goto(publisher.publish(body))
    expect(ads).to_contain_text(["house", "golf"])
