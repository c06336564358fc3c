"""Generated worlds, one kind for each thing that ads really do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from adbandit.errors import UserError
from adbandit.evaluation.schedule import Schedule
from adbandit.importers.worlds import USUAL_CVR, USUAL_VALUE, RateChange, World
from adbandit.policies import Floats

WORLDS = 40


@dataclass(frozen=True)
class Setting:
    """What a scenario draws its worlds from."""

    schedule: Schedule
    rng: np.random.Generator
    ads: int = 10
    rate: float = 0.01
    spread: float = 0.35
    """The standard deviation of the ads' log click rates."""

    def rates(self, ads: int | None = None) -> Floats:
        return self.rate * self.rng.lognormal(0, self.spread, ads or self.ads)

    def at(self, part: float, rates: Iterable[float], first_ad: int = 0) -> list[RateChange]:
        """New rates from this part of the run on."""
        step = int(part * self.schedule.steps)
        return [
            RateChange(step, f"ad{ad}", min(float(rate), 0.95))
            for ad, rate in enumerate(rates, first_ad)
        ]


def steady(setting: Setting) -> list[RateChange]:
    """Ten ads near 1% that never change."""
    return setting.at(0, setting.rates())


def paper(setting: Setting) -> list[RateChange]:
    """Ten ads with rates uniform on 0-50%."""
    return setting.at(0, setting.rng.uniform(0, 0.5, setting.ads))


def headlines(setting: Setting) -> list[RateChange]:
    """Two to six close variants, at a level of their own."""
    level = setting.rng.lognormal(0, 0.6)
    return setting.at(0, level * setting.rates(int(setting.rng.integers(2, 7))))


def catalog(setting: Setting) -> list[RateChange]:
    """Eighty items near 0.3%."""
    return setting.at(0, 0.3 * setting.rates(8 * setting.ads))


def needle(setting: Setting) -> list[RateChange]:
    """Twenty equal ads, but for one that is three times as good."""
    rates = np.full(2 * setting.ads, setting.rate)
    rates[setting.rng.integers(len(rates))] *= 3
    return setting.at(0, rates)


def churn(setting: Setting) -> list[RateChange]:
    """Forty times, the oldest ad leaves and a new one arrives."""
    changes = steady(setting)
    for oldest in range(40):
        (new,) = setting.at((oldest + 1) / 41, setting.rates(1), oldest + setting.ads)
        changes += [RateChange(new.step, f"ad{oldest}", None), new]
    return changes


def drop(setting: Setting) -> list[RateChange]:
    """The leader loses 60% of its clicks mid-run."""
    rates, when = setting.rates(), setting.rng.uniform(0.3, 0.7)
    return setting.at(0, rates) + setting.at(when, [0.4 * rates.max()], int(rates.argmax()))


def rise(setting: Setting) -> list[RateChange]:
    """A losing ad becomes half as good again as the leader."""
    rates, when = setting.rates(), setting.rng.uniform(0.2, 0.5)
    loser = int(setting.rng.choice(np.argsort(rates)[:-1]))
    return setting.at(0, rates) + setting.at(when, [1.5 * rates.max()], loser)


def switch(setting: Setting) -> list[RateChange]:
    """All rates are drawn afresh three times."""
    return [change for part in range(4) for change in setting.at(part / 4, setting.rates())]


def fatigue(setting: Setting) -> list[RateChange]:
    """Each ad wears out at its own pace, towards 40% of its first rate."""
    rates, pace = setting.rates(), setting.rng.uniform(0.3, 3, setting.ads)
    return [
        change
        for part in np.arange(30) / 30
        for change in setting.at(part, rates * (0.4 + 0.6 * np.exp(-pace * part)))
    ]


def season(setting: Setting) -> list[RateChange]:
    """All rates swing together through the day and dip at weekends."""
    rates, peak = setting.rates(), setting.rng.random()
    days = np.arange(0, setting.schedule.days, 1 / 8)
    swings = (1 + 0.3 * np.cos(2 * np.pi * (days - peak))) * np.where(days % 7 < 5, 1, 0.8)
    return [
        change
        for day, swing in zip(days, swings, strict=True)
        for change in setting.at(day / setting.schedule.days, rates * swing)
    ]


def twins(setting: Setting) -> list[RateChange]:
    """Five identical ads near 0.4%, whose days swing together."""
    return _swinging(setting, spread=0, wobble=0)


def swings(setting: Setting) -> list[RateChange]:
    """The same days, for five ads that differ by 20%."""
    return _swinging(setting, spread=0.2, wobble=0)


def wobble(setting: Setting) -> list[RateChange]:
    """The same again, and each ad also swings by 10% on its own."""
    return _swinging(setting, spread=0.2, wobble=0.1)


def _swinging(setting: Setting, spread: float, wobble: float) -> list[RateChange]:
    """Worlds differ in their level, and swing by 0.12 to 0.42 as real placements do."""
    rng, days, ads = setting.rng, ceil(setting.schedule.days), max(setting.ads // 2, 1)
    rates = 0.4 * setting.rate * rng.lognormal(0, 0.7) * rng.lognormal(0, spread, ads)
    shared = daily_swings(rng, days, np.exp(rng.uniform(np.log(0.12), np.log(0.42))))
    own = [daily_swings(rng, days, wobble) for _ in range(ads)]
    return [
        change
        for day, factors in enumerate((shared * own).T)
        for change in setting.at(day / setting.schedule.days, rates * factors)
    ]


def daily_swings(rng: np.random.Generator, days: int, spread: float) -> Floats:
    """Draw a factor for each day, with a mean of 1. Half of a day's swing lasts to the next."""
    logs = rng.normal(0, spread, days)
    for day in range(1, days):
        logs[day] = 0.5 * logs[day - 1] + 0.75**0.5 * logs[day]
    factors: Floats = np.exp(logs) / np.exp(logs).mean()
    return factors


def shop(setting: Setting) -> list[RateChange]:
    """Ten ads near 2% whose clicks convert much alike, so clicks and conversions go together."""
    rates = 2 * setting.rates()
    return _selling(setting, rates, setting.rng.lognormal(0, 0.15, setting.ads))


def clickbait(setting: Setting) -> list[RateChange]:
    """A shop whose best-clicked ad brings a fifth fewer conversions than any other."""
    rates, quality = 2 * setting.rates(), setting.rng.lognormal(0, 0.15, setting.ads)
    quality[rates.argmax()] = 0.8 * (rates * quality).min() / rates.max()
    return _selling(setting, rates, quality)


def reversal(setting: Setting) -> list[RateChange]:
    """A shop in which the more an ad is clicked, the fewer conversions it brings."""
    rates = np.sort(2 * setting.rates())
    converting = np.sort(setting.rates())[::-1] * 2
    return _selling(setting, rates, converting / rates)


def _selling(setting: Setting, rates: Floats, quality: Floats) -> list[RateChange]:
    values = USUAL_VALUE * setting.rng.lognormal(0, 0.15, setting.ads)
    return [
        replace(change, cvr=min(USUAL_CVR * float(own), 1), value=float(value))
        for change, own, value in zip(setting.at(0, rates), quality, values, strict=True)
    ]


def families(setting: Setting) -> list[RateChange]:
    """Ten campaigns of five ads, where a campaign's ads are much alike."""
    return _in_campaigns(
        np.repeat(setting.rates(), 5) * setting.rng.lognormal(0, 0.1, 5 * setting.ads)
    )


def strangers(setting: Setting) -> list[RateChange]:
    """The same ads, dealt out to the campaigns at random."""
    return _in_campaigns(setting.rng.permutation([each.ctr or 0 for each in families(setting)]))


def _in_campaigns(rates: Floats) -> list[RateChange]:
    return [
        RateChange(0, f"campaign{n // 5}/ad{n % 5}", rate) for n, rate in enumerate(rates.tolist())
    ]


SCENARIOS: dict[str, Callable[[Setting], list[RateChange]]] = {
    kind.__name__: kind
    for kind in (
        steady,
        paper,
        headlines,
        catalog,
        needle,
        churn,
        drop,
        rise,
        switch,
        fatigue,
        season,
        twins,
        swings,
        wobble,
        families,
        strangers,
        shop,
        clickbait,
        reversal,
    )
}


def generate(name: str, setting: Setting, count: int = WORLDS) -> list[World]:
    if name not in SCENARIOS:
        raise UserError(f"unknown scenario {name!r}: choose from {', '.join(SCENARIOS)}")
    return [World(f"{name}-{index}", SCENARIOS[name](setting)) for index in range(count)]
