import json
import signal
from subprocess import PIPE

from tests.cli.commands import running
from tests.servers import wait_until
from tests.sites import KEY, environment

COUNTS = """slot,ad,impressions,clicks
top,Good,100,50
top,Poor,100,2
side,Good,100,40
side,Poor,100,1
"""


def own_campaigns(site):
    return [each for each in site.get("campaigns") if each["id"].startswith("loadtest-")]


def test_two_workers_beat_even_rotation_and_count_exactly(serve, saved):
    service = serve(workers=2)
    service.book(slots=["default", "top"])
    options = "--requests", 2000, "--concurrency", 4, "--repeats", 0.5, "--click-delay", 0.01
    result = service.run("loadtest", "--counts", saved(COUNTS), *options, "--json")
    outcome, total = json.loads(result.stdout), service.get("report")["total"]

    assert (result.returncode, outcome["mismatches"], outcome["errors"]) == (0, [], {})
    assert (total["impressions"], total["clicks"]) == (2000, outcome["clicks"])
    assert outcome["repeated_events"] > 100
    assert round(outcome["even_rotation_clicks"]) == 465
    assert outcome["clicks"] > 1.4 * 465
    assert [each["status"] for each in own_campaigns(service)] == ["archived"] * 2
    assert (service.counts(), service.get("campaigns/acme")["status"]) == ((0, 0, 0), "active")


def test_a_world_adds_and_withdraws_ads_at_its_steps(run, site, saved):
    worlds = saved("world,step,ad,ctr\nw,0,old,0\nw,30,old,\nw,30,new,1")
    result = run("loadtest", "--worlds", worlds, "--requests", 50, "--concurrency", 1)
    assert "match exactly: 50 impressions, 20 clicks" in result.stdout
    rows = site.get("report", by="ad")["rows"]
    assert [(row["impressions"], row["clicks"]) for row in rows] == [(30, 0), (20, 20)]


def test_a_count_that_differs_fails_the_run_and_ctrl_c_still_archives(site):
    settings = environment(url=site.url, admin_key=KEY)
    with running("loadtest", "--rate", 100, env=settings, stdout=PIPE, stderr=PIPE) as loadtest:
        [campaign] = wait_until(lambda: own_campaigns(site), timeout=60)
        wait_until(lambda: site.counts(campaign["id"])[0])
        site.select(slot=campaign["slots"][0])
        loadtest.send_signal(signal.SIGINT)
        output, error = loadtest.communicate()
    assert loadtest.returncode == 1
    assert "1 more impressions were counted than acknowledged" in " ".join(output.split())
    assert error == "adbandit: the service's counts differ from the visitors' own\n"
    assert [each["status"] for each in own_campaigns(site)] == ["archived"]
