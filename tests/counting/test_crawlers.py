import pytest

from adbandit.counting.crawlers import is_declared_crawler
from tests.sites import BROWSER, GOOGLEBOT

CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) {}/140.0.0.0 Safari/537.36"


@pytest.mark.parametrize(
    "agent",
    [
        GOOGLEBOT,
        "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
        "facebookexternalhit/1.1",
        "Slackbot-LinkExpanding 1.0",
        "Twitterbot/1.0",
        "WhatsApp/2.23.20.0",
        "Mediapartners-Google",
        "Scrapy/2.11.0",
    ],
)
def test_crawlers_and_link_previewers_are_found(agent):
    assert is_declared_crawler(agent)


@pytest.mark.parametrize(
    "agent",
    [
        BROWSER,
        "Mozilla/5.0 (X11; Linux x86_64) " + CHROME.format("HeadlessChrome"),
        "Mozilla/5.0 (Linux; Android 12; CUBOT P60) " + CHROME.format("Chrome"),
        "",
        "curl/8.5.0",
        "Wget/1.21.4",
        "python-httpx/0.28.1",
        "python-requests/2.32.3",
        "Python-urllib/3.11",
        "Python/3.11 aiohttp/3.12.0",
        "Go-http-client/1.1",
        "node",
        "node-fetch/1.0",
        "axios/1.7.2",
        "undici",
        "okhttp/4.12.0",
        "Java/21.0.2",
        "Apache-HttpClient/4.5.14 (Java/17)",
        "GuzzleHttp/7",
        "Ruby",
        "Faraday v2.9.0",
        "PostmanRuntime/7.39.0",
        "WordPress/6.6; https://news.example",
    ],
)
def test_visitors_and_the_servers_of_sites_count(agent):
    assert not is_declared_crawler(agent)
