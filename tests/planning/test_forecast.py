"""The forecast's level and rhythm, and the sample that divides it."""

from collections import Counter
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.lineup import MAX_CONTEXTS, SlotAds
from adbandit.catalog.request import AdRequest
from adbandit.catalog.targeting import Targeting
from adbandit.planning.audience import MOST_ROWS, Sampler, mix_of
from adbandit.planning.forecast import Forecast, Group
from tests.sites import ad
from tests.traffic import day_and_night

ZONE = ZoneInfo("America/New_York")
HOUR, DAY = 3600, 86_400
WEDNESDAY = int(datetime(2026, 1, 7, tzinfo=ZONE).timestamp() // HOUR)


def rhythmic(hour):
    local = datetime.fromtimestamp(hour * HOUR, ZONE)
    return 500 * day_and_night(local.hour) * (0.5 if local.weekday() >= 5 else 1)


def trained(usual, first, hours):
    forecast, rng, now = Forecast(ZONE), np.random.default_rng(1), (first + hours) * HOUR
    counts = {h: {Group("top", "", ""): rng.poisson(usual(h))} for h in range(first, first + hours)}
    forecast.observe(counts, now)
    return forecast, now


def expected(forecast, now, first, hours):
    [rate] = forecast.usual_rates(now)
    return rate * forecast.rhythm.span(first * HOUR, (first + hours) * HOUR)


@pytest.mark.parametrize("start", [0, 15, 3 * 24 + 7])
def test_two_weeks_give_every_part_of_the_week_within_a_tenth(start):
    forecast, now = trained(rhythmic, WEDNESDAY + start, 14 * 24)
    for first in range(now // HOUR, now // HOUR + 168, 6):
        actual = sum(map(rhythmic, range(first, first + 6)))
        assert expected(forecast, now, first, 6) == pytest.approx(actual, rel=0.1)


def test_two_days_give_the_daily_rhythm_and_no_weekly_one():
    forecast, _ = trained(rhythmic, WEDNESDAY, 48)
    days = np.reshape(forecast.rhythm.weights, (7, 24))
    assert days[0, 15] / days[0, 3] == pytest.approx(7, rel=0.2)
    assert days.sum(1) == pytest.approx(24)


def test_noise_and_a_single_spike_are_not_taken_for_a_rhythm():
    forecast, _ = trained(lambda h: 2000 if h == WEDNESDAY + 100 else 50, WEDNESDAY, 28 * 24)
    assert np.array(forecast.rhythm.weights) == pytest.approx(1, abs=0.25)


def test_a_schedule_counts_its_local_hours_across_a_change_of_clocks():
    mornings = Targeting(weekdays=["sat", "mon"], hours=[9, 10]).schedule(ZONE)
    saturday, monday = (datetime(2026, 3, day, 10, tzinfo=ZONE).timestamp() for day in (7, 9))
    assert mornings.span(saturday, monday) == 2 * HOUR
    assert mornings.span(saturday - DAY, saturday + 14 * DAY) == 10 * HOUR
    assert mornings.after(monday, HOUR) == monday + HOUR
    assert mornings.after(monday, 1.5 * HOUR) == monday + 5 * DAY - HOUR / 2


def catalog_for(*keywords):
    campaigns = {w: Campaign(ads=[ad("a")], targeting={"keywords": [w]}) for w in keywords}
    return plan_changes(Catalog(), campaigns, {}, 0, ZONE)


def test_the_sample_is_bounded_and_true_although_no_two_pages_are_alike():
    sampler, rng, catalog = Sampler(), Random(1), catalog_for("golf")
    for number in range(100_000):
        if weight := sampler.next_weight():
            words = {f"secret-{number}", *["golf"] * (rng.random() < 0.3)}
            request = AdRequest("default", f"secret-{number}", keywords=frozenset(words))
            sampler.note([request, AdRequest("unknown")], weight, catalog, number / 100)
    totals = Counter({row: count for (_, row), count in sampler.unsaved.items()})
    assert len(totals) < MOST_ROWS / 2
    assert not any("secret" in row or "unknown" in row for row in totals)
    [kinds] = mix_of(totals, {"default": SlotAds("default", catalog)}).values()
    by_ads = {kind.ads: count / 100_000 for kind, count in kinds.items()}
    assert by_ads == pytest.approx({0: 0.7, 1: 0.3}, abs=0.06)


def test_requests_make_a_bounded_number_of_groups_that_keep_their_meaning():
    words = list("abcdefghij")
    ads = SlotAds("default", catalog_for(*words))
    requests = [
        AdRequest("default", keywords=frozenset(w for at, w in enumerate(words) if n >> at & 1))
        for n in range(1024)
    ]
    assert len(set(map(ads.context_of, requests))) == MAX_CONTEXTS
    edited = SlotAds("default", catalog_for("0", *words))
    group = edited.request_in("", ads.context_of(requests[0b101]))
    assert [each.name for each in edited.members(edited.eligible(group, edited.usable))] == [
        "a:a",
        "c:a",
    ]


@pytest.mark.parametrize(("quiet_at", "rate"), [(1800, 1), (10**7, 0.5)])
def test_a_new_site_counts_from_its_last_quiet_moment_unless_the_clock_was_wrong(quiet_at, rate):
    forecast = Forecast(ZoneInfo("UTC"))
    forecast.observe({}, quiet_at)
    forecast.observe({0: {Group("top", "", ""): 1800}}, 3599)
    assert forecast.usual_rates(3599) == pytest.approx([rate], rel=0.01)
