import pytest

from adbandit.counting.crawlers import is_declared_crawler, is_person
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
        "Mozilla/5.0 (X11; Linux x86_64; GTmetrix) " + CHROME.format("Chrome"),
        "Mozilla/5.0 (X11; Linux x86_64) " + CHROME.format("Chrome") + " DatadogSynthetics",
        "Mozilla/5.0 (compatible; Unheard-Of/1.0; +https://unheard.example)",
    ],
)
def test_crawlers_and_link_previewers_are_found(agent):
    assert is_declared_crawler(agent)
    assert not is_person(agent)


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


@pytest.mark.parametrize(
    "agent",
    [
        "",
        "Mozilla/5.0",
        "curl/8.5.0",
        "Wget/1.21.4",
        "python-requests/2.32.3",
        "Mozilla/5.0 (X11; Linux x86_64) " + CHROME.format("HeadlessChrome"),
        "Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041",
        "WordPress/6.6; https://robots-monitor.example",
        "OurSite/2.0 (+https://news.example)",
    ],
)
def test_a_script_is_neither_a_person_nor_a_crawler(agent):
    assert (is_person(agent), is_declared_crawler(agent)) == (False, False)


@pytest.mark.parametrize(
    "agent",
    [
        BROWSER,
        "Mozilla/5.0 (Linux; Android 12; CUBOT P60) " + CHROME.format("Chrome"),
        "Mozilla/5.0 (Linux; Android 14; Pixel 8; wv) "
        + CHROME.format("Chrome")
        + " [FB_IAB/FB4A;FBAV/480.0.0.1;] MetaIAB Facebook",
        "[FBAN/FB4A;FBAV/79.0.0.0.52;FBLC/es_ES;FBPN/com.facebook.katana]",
        "UCWEB/2.0 (MIDP-2.0; U; Adr 9; en-US; Phone) U2/1.0.0 UCBrowser/11.1 Mobile",
    ],
)
def test_browsers_and_in_app_readers_are_people(agent):
    assert is_person(agent)
