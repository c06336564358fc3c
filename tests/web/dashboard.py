"""The dashboard, handled as its user would."""

import csv

from playwright.sync_api import expect

from tests.sites import KEY


class Dashboard:
    def __init__(self, page, site):
        self.page = page
        self.url = f"{site.url}/dashboard"

    def open(self, path="/"):
        self.page.goto(f"{self.url}#{path}")

    def sign_in(self, key=KEY):
        self.field("Admin key").fill(key)
        self.page.keyboard.press("Enter")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def fill(self, texts):
        for label, text in texts.items():
            self.field(label).last.fill(text)

    def button(self, name):
        button, link = (self.page.get_by_role(r, name=name, exact=True) for r in ("button", "link"))
        return button.or_(link).last

    def press(self, name):
        self.button(name).click()

    def download(self):
        """The name and the rows of the page's CSV."""
        with self.page.expect_download() as download:
            self.press("Download CSV")
        lines = download.value.path().read_text("utf-8-sig").splitlines()
        return download.value.suggested_filename, list(csv.DictReader(lines))

    def lose(self, method, path, *, delivered):
        """Cut off the next such call, before or after the service has had it."""
        waiting = [True]

        def cut(route):
            if route.request.method != method or not waiting:
                return route.fallback()
            waiting.clear()
            if delivered:
                route.fetch(max_retries=1)
            return route.abort()

        self.page.route(f"**/admin/{path}", cut)

    def hold(self, path):
        """Leave such calls unanswered."""
        self.page.route(f"**/admin/{path}", lambda _: None)

    def error(self, label):
        """The message beside a field."""
        return self.field(label).last.locator("..").locator(".error")

    def tile(self, name):
        return self.page.locator(f'.tile[data-key="{name}"] .value')

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def expect_heading(self, text):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(text)

    def expect_counts(self, impressions, views, clicks):
        for name, count in (("Impressions", impressions), ("Views", views), ("Clicks", clicks)):
            expect(self.tile(name)).to_have_text(f"{count:,}")

    def expect_charts(self, count):
        expect(self.page.locator(".plot:has(.trace path)")).to_have_count(count)
