"""The probability that each ad is the best one, by numerical integration."""

import numpy as np
from scipy.special import betainc, expit, logit

from adbandit.inference.belief import Beta
from adbandit.inference.evidence import Prices
from adbandit.inference.shares import share_among_highest
from adbandit.inference.tally import Floats, Mask, Shares

REACH = 4.5
"""Standard deviations from its centre beyond which a distribution is ignored."""
GRID_STEP = 0.05
LOG_ODDS_RANGE = (-200.0, 30.0)
TINY = 1e-300


def chance_of_best(rates: Beta, live: Mask, prices: Prices) -> Shares:
    """For each live ad, the chance that an impression of it is worth the most."""
    shares = np.zeros(live.shape)
    for run in np.ndindex(live.shape[:-1]):
        shares[run] = _one_run(rates[run], live[run], prices[run])
    return shares


def _one_run(rates: Beta, live: Mask, prices: Prices) -> Shares:
    uncertain = live & (prices.per_click > 0)
    certain = live & ~uncertain
    shares = share_among_highest(prices.per_impression, certain)
    to_beat = prices.per_impression.max(where=certain, initial=0.0)
    ads = np.flatnonzero(uncertain & (prices.per_click > to_beat))
    if not ads.size:
        return shares

    low, high = _bounds(rates[ads], prices.per_click[ads])
    floor = max(low.max(), logit(to_beat))
    contends = high >= floor
    if not contends.any():
        return shares
    ads, low, high = ads[contends], low[contends], high[contends]

    edges = _grid(floor, high.max(), (high - low).min())
    wins, none_above = _integrate(rates[ads], prices.per_click[ads], edges)
    shares *= none_above if floor > low.max() else 0.0
    shares[ads] = wins + TINY
    return shares / float(shares.sum())


def _bounds(rates: Beta, price: Floats) -> tuple[Floats, Floats]:
    """The log odds of the lowest and highest value that each ad may plausibly have."""
    centre = np.log(rates.alpha / rates.beta)
    reach = REACH * np.sqrt(rates.log_odds_variance)
    # With few clicks the lower tail is exponential, and longer than a normal one.
    ends = np.array([centre - reach - 4 / rates.alpha, centre + reach + 4 / rates.beta])
    low, high = logit(price * expit(ends.clip(*LOG_ODDS_RANGE)))
    return low, high


def _grid(floor: float, ceiling: float, narrowest: float) -> Floats:
    """Cell edges that widen with their distance from the floor.

    No ad's range starts above the floor, so a narrow distribution can only matter close to it.
    That lets one short grid resolve an ad with 1e12 impressions beside an ad with none.
    """
    scale = max(narrowest / 3, 1e-9)
    span = np.arcsinh(max(ceiling - floor, scale) / scale)
    cells = max(int(span / GRID_STEP), 64)
    edges: Floats = floor + scale * np.sinh(np.arange(cells + 1) * (span / cells))
    return edges


def _integrate(rates: Beta, price: Floats, edges: Floats) -> tuple[Floats, float]:
    """Each ad's chance of being highest and above the first edge, and the chance that none is."""
    middle = (edges[1:] + edges[:-1])[:, None] / 2
    value = expit(middle)
    rate = value / price
    possible = rate < 1
    np.minimum(rate, 1 - 1e-15, out=rate)
    log_mass = (rates.alpha - 1) * np.log(rate) + (rates.beta - 1) * np.log1p(-rate)
    log_mass += np.log(value * expit(-middle) * (edges[1:] - edges[:-1])[:, None] + TINY)
    log_mass[1:][~possible[1:]] = -np.inf
    log_mass -= log_mass.max(0)
    # The floor on the exponent keeps clear of subnormal numbers, which are very slow.
    mass = np.exp(np.maximum(log_mass, -60.0, out=log_mass), out=log_mass).cumsum(0)

    # The exact mass under the grid fixes the scale of each ad's cumulative distribution.
    below = betainc(rates.alpha, rates.beta, np.minimum(expit(edges[0]) / price, 1.0))
    log_cdf = np.log(np.vstack([below, below + mass * ((1 - below) / mass[-1])]) + TINY)

    # The highest value falls in a cell with the growth of the product of all the distributions.
    # Each ad takes the part of that growth for which its own factor accounts.
    log_all_below = log_cdf.sum(1)
    all_below = np.exp(log_all_below)
    growth = (all_below[1:] - all_below[:-1]) / (log_all_below[1:] - log_all_below[:-1] + TINY)
    return np.maximum(growth @ (log_cdf[1:] - log_cdf[:-1]), 0.0), float(all_below[0])
