from playwright.sync_api import expect


def test_the_api_explorer_works_under_a_path_prefix(site, page):
    def proxy(route):
        path = route.request.url.removeprefix(site.url)
        if path.startswith("/ads/"):
            route.fulfill(response=route.fetch(url=site.url + path.removeprefix("/ads")))
        else:
            route.fulfill(status=404)

    page.route(f"{site.url}/**", proxy)
    page.goto(f"{site.url}/ads/docs")
    page.get_by_text("/healthz", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    answer = page.locator(".live-responses-table .response .response-col_status")
    expect(answer).to_have_text("200")
