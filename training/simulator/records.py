"""From what was to be expected to what gets written down: noise, then amounts, then gaps."""

import numpy as np

from training.simulator.behaviours import Track, by
from training.simulator.draws import Draws, Values

noise, amounts, gaps = Track(), Track(), Track()


@noise(chance=1.0, size=1.0)
def scatter(draw: Draws, misses: Values, size: Values) -> Values:
    """Every series: what nothing foretells."""
    return size * np.where(draw.chance(0.5), draw.white(), draw.shocks())


@noise(chance=0.45, if_tidy=0.1, size=0.3)
def calm_and_storm(draw: Draws, misses: Values, size: Values) -> Values:
    """Markets and projects, whose surprises come in runs."""
    life = draw.between(2, 60)
    return misses * np.exp(np.minimum(size * draw.uniform(0, 2), 1) * draw.wander(life))


@noise(chance=0.25, size=0.3)
def cut_off(draw: Draws, misses: Values, size: Values) -> Values:
    """Invoices near a period's end: what one period gains, the next loses."""
    return misses - np.minimum(size * draw.uniform(0, 2), 1) * np.roll(misses, 1, axis=1)


@noise(chance=by(0.4, 0.42, 0.4, 0.33, 0.3, 0.3), size=3.5, often=0.02)
def one_offs(draw: Draws, misses: Values, size: Values, often: Values) -> Values:
    """A promotion, a bulk order, a storm or a mistake."""
    heights = size * (draw.shocks() + draw.uniform(-0.5, 1.0)) * draw.about(1, 0.5)
    return misses + draw.events(draw.about(often, 0.9)) * heights


@noise(chance=by(0.03, 0.04, 0.04, 0.17, 0.22, 0.42), if_tidy=0.1)
def smooth(draw: Draws, misses: Values) -> Values:
    """Balances, headcounts and indexes, which carry over from one period to the next."""
    return misses * draw.uniform(0, 0.3)


@amounts(
    chance=by(0.06, 0.1, 0.1, 0.08, 0.04, 0.02),
    if_tidy=by(0.1, 0.15, 0.18, 0.18, 0.1, 0.04),
    if_new=by(0.25, 0.25, 0.23, 0.23, 0.28, 0.1),
    often=by(0.005, 0.012, 0.02, 0.025, 0.025, 0.025),
)
def windfalls(draw: Draws, values: Values, often: Values) -> Values:
    """A tender, a settlement or a stock-out, far beyond the noise of an otherwise calm series."""
    heights = draw.about(1, 0.8) * np.exp(0.4 * draw.white())
    factors = np.where(
        draw.events(draw.chance(0.4) * draw.uniform()), 1 / (1 + heights), 1 + heights
    )
    since = draw.time - np.floor(draw.uniform(draw.start, draw.now))
    is_struck = (since >= 0) & (since < draw.between(0.3, 2.5))  # however short its history
    return values * np.where(is_struck | draw.events(draw.about(often, 0.8)), factors, 1)


@amounts(chance=0.015, if_tidy=0.05, if_new=0.08)
def merger(draw: Draws, values: Values) -> Values:
    """A fixed amount that joins an account or leaves it, and has no season of its own."""
    return values + draw.about(0.7, 0.9) * ((draw.time > draw.moment()) == draw.chance(0.6))


@amounts(chance=by(0.15, 0.15, 0.03, 0.04, 0.02, 0), if_new=by(0.15, 0.15, 0.002, 0.002, 0.002, 0))
def closed(draw: Draws, values: Values) -> Values:
    """Nights, Sundays, or all but a short season."""
    period = 24 if draw.frequency.has_clock else draw.frequency.season
    since = (np.arange(period) + draw.uniform(0, period)) % period
    is_shut = since < draw.uniform(0.1, 0.35 if period == 7 else 0.85) * period
    left = draw.chance(0.4) * draw.uniform(0, 0.1)
    return values * (1 - draw.pattern(is_shut, period) * (1 - left))


@amounts(chance=by(0.02, 0.04, 0.03, 0.018, 0.012, 0.01))
def launch(draw: Draws, values: Values) -> Values:
    """A product that was listed, with zeros, before it went on sale."""
    since = draw.time - draw.uniform(draw.start, draw.now - 1)
    return (
        values
        * (since > 0)
        * np.clip(draw.uniform(0.4, 1.4) + since / draw.between(0.1, 2 + draw.year / 4), 0, 1)
    )


@amounts(chance=by(0.45, 0.42, 0.35, 0.2, 0.07, 0.03), usual=by(8, 3, 4, 3, 5, 8))
def counts(draw: Draws, values: Values, usual: Values) -> Values:
    """Units sold, calls and visits."""
    rate = np.minimum(values * draw.about(usual, 2.1), 1e6)
    bunching = (
        draw.chance(0.5) * draw.uniform(0, 1.0) / (1 + rate[:, draw.now - 1 : draw.now]) ** 0.3
    )
    return draw.rng.poisson(rate * np.exp(bunching * draw.white())).astype(np.float32)


@amounts(chance=by(0.02, 0.06, 0.08, 0.11, 0.03, 0.005), usual=0.2)
def spare_parts(draw: Draws, values: Values, usual: Values) -> Values:
    """Slow movers, which are ordered a few at a time, and less often as they age."""
    fading = np.exp(np.clip(draw.uniform(-0.4, 0.15) * (draw.time - draw.now) / draw.year, -3, 2))
    urge = np.exp(draw.uniform(0, 0.7) * draw.wander(draw.about(draw.year)))
    busy = np.minimum(values / (values.mean(axis=1, keepdims=True) + 1e-6), 4) ** draw.uniform(
        0, 0.6
    )
    is_ordered = draw.events(-np.expm1(-draw.about(usual, 1.1) * fading * urge * busy))
    is_ordered &= draw.time > draw.chance(0.3) * draw.uniform(draw.start, draw.now)
    return is_ordered * np.ceil(
        draw.between(0.3, 4) * np.exp(draw.uniform(0.2, 0.9) * draw.white())
    )


@amounts(chance=by(0.03, 0.08, 0.07, 0.05, 0.03, 0.015), size=0.6)
def lumpy_payments(draw: Draws, values: Values, size: Values) -> Values:
    """Grants, settlements and wholesale orders: nothing or little, then a lot."""
    is_paid = draw.events(
        draw.uniform(0.04, 0.85) * np.exp(draw.uniform(0, 0.5) * draw.wander(draw.between(4, 80)))
    )
    rest = draw.chance(0.25) * draw.between(0.01, 0.3)
    return values * (rest + is_paid * np.exp(size * draw.uniform(0.1, 2) * draw.white()))


@amounts(chance=by(0.005, 0.02, 0.025, 0.045, 0.02, 0.005))
def dormant_account(draw: Draws, values: Values) -> Values:
    """Fines, disposals and write-offs: a posting now and then, perhaps the first just now."""
    is_new = (draw.time == draw.now - np.ceil(draw.between(0.5, 6))) & draw.chance(0.3)
    is_posted = draw.events(draw.between(0.3, 3) / (draw.now - draw.start + 6)) | is_new
    return is_posted * np.exp(draw.uniform(0.1, 1) * draw.white())


@amounts(chance=by(0.01, 0.04, 0.04, 0.05, 0.02, 0.005), often=0.04)
def late_payments(draw: Draws, values: Values, often: Values) -> Values:
    """A payment that slips, so that one period is short and the next catches up."""
    late = values * draw.events(draw.about(often)) * np.minimum(draw.uniform(0.3, 1.6), 1)
    return values - late + np.roll(late, 1, axis=1)


@amounts(chance=by(0.005, 0.02, 0.03, 0.035, 0.02, 0.005), often=0.025)
def reversals(draw: Draws, values: Values, often: Values) -> Values:
    """Refunds, and postings that are made in error and taken back."""
    posted = values * draw.events(draw.about(often)) * draw.between(0.7, 6) * draw.shocks()
    return values + posted - np.roll(posted, 1, axis=1) * draw.chance(0.6)


@amounts(chance=by(0.04, 0.08, 0.05, 0.02, 0.01, 0.005), periods=by(40, 25, 8, 4, 2, 2))
def lulls(draw: Draws, values: Values, periods: Values) -> Values:
    """Out of stock, off the shelf, or a meter that has failed."""
    return values * (draw.wander(draw.about(periods, 1.1)) < draw.uniform(0.7, 2.4))


@amounts(chance=0.02)
def price_list(draw: Draws, values: Values) -> Values:
    """Rents, fees and rates: fixed until they are revised, every year or now and then."""
    is_due = (draw.time + draw.uniform(0, draw.year)) % draw.year < 1
    is_revised = np.where(draw.chance(0.4), is_due, draw.events(draw.between(0.1, 2) / draw.year))
    rises = is_revised * draw.about(0.04) * (1 + draw.between(0.05, 3) * draw.shocks())
    wobble = draw.chance(0.5) * draw.between(0.002, 0.05) * draw.white()
    return np.exp(np.clip(rises.cumsum(axis=1), -5, 5) + wobble)


@amounts(chance=0.012, if_tidy=0.04, if_new=0.06)
def ending(draw: Draws, values: Values) -> Values:
    """A product that is dropped, or an account that is closed."""
    end = np.where(draw.chance(0.5), draw.moment(), draw.uniform(draw.start, draw.now))
    return values * (draw.time < np.maximum(end, draw.start + 2))


@amounts(chance=0.04)
def net_amount(draw: Draws, values: Values) -> Values:
    """Profit, net cash flow and temperature, which cross zero."""
    lately = values[:, draw.now - 2 * max(draw.frequency.season, 4) : draw.now]
    return values - lately.mean(axis=1, keepdims=True) * draw.uniform(0.5, 1.4)


@gaps(chance=0.2)
def missing_values(draw: Draws, values: Values) -> Values:
    """Rows that were never loaded, and shocks that were taken out."""
    is_lost = draw.events(draw.between(0.005, 0.3)) | (
        draw.wander(draw.between(1, 30)) > draw.uniform(1.2, 4)
    )
    return np.where(is_lost & (draw.time < draw.now), np.nan, values)


@gaps(chance=by(0.1, 0.15, 0.02, 0.03, 0.01, 0))
def missing_days(draw: Draws, values: Values) -> Values:
    """Business days or opening hours, with no row for the others."""
    period = 24 if draw.frequency.has_clock else draw.frequency.season
    since = (np.arange(period) + draw.uniform(0, period)) % period
    is_lost = draw.pattern(since < draw.uniform(0.1, 0.35 if period == 7 else 0.7) * period, period)
    return np.where(is_lost & ~is_lost[:, draw.now - 1 : draw.now], np.nan, values)
