"""The dashboard, handled as its user would."""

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

    def press(self, name):
        button, link = (self.page.get_by_role(r, name=name, exact=True) for r in ("button", "link"))
        button.or_(link).last.click()

    def error(self, label):
        """The message beside a field."""
        return self.field(label).last.locator("..").locator(".error")

    def tile(self, name):
        return self.page.locator(f'.tile[data-key="{name}"] .value')

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def expect_heading(self, text):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(text)

    def expect_counts(self, impressions, views, clicks):
        for name, count in (("Impressions", impressions), ("Views", views), ("Clicks", clicks)):
            expect(self.tile(name)).to_have_text(f"{count:,}")

    def expect_charts(self, count):
        expect(self.page.locator(".plot:has(.trace path)")).to_have_count(count)
