"""Where a series is heading: its growth in logs a year, and then its level in logs."""

import numpy as np

from training.simulator.behaviours import Track, by
from training.simulator.draws import Draws, Values

growth, level = Track(), Track()


@growth(
    chance=0.95,
    if_tidy=0.5,
    usual=by(0.02, 0.02, 0.025, 0.045, 0.053, 0.07),
    size=by(0.08, 0.08, 0.06, 0.032, 0.022, 0.026),
    wild=by(4, 4, 4, 3, 6, 6),
)
def steady_growth(draw: Draws, rate: Values, usual: Values, size: Values, wild: Values) -> Values:
    """Prices, populations and established firms. A restless series is as likely to shrink."""
    shared = usual / (1 + (draw.wildness / wild) ** 2)
    return rate + shared + size * draw.wildness**0.3 * draw.heavy()


@growth(chance=by(0.04, 0.06, 0.08, 0.09, 0.05, 0.04), size=by(0.15, 0.15, 0.15, 0.12, 0.08, 0.04))
def ageing(draw: Draws, rate: Values, size: Values) -> Values:
    """A product that sells a little less each year."""
    return rate / 2 - np.minimum(draw.about(size * draw.wildness**0.4, 0.6), 0.6)


@growth(chance=0.8, if_tidy=0.1, size=by(0.06, 0.06, 0.04, 0.03, 0.032, 0.026), years=1.2)
def good_and_bad_years(draw: Draws, rate: Values, size: Values, years: Values) -> Values:
    """Nearly any business: growth that quickens and slows."""
    size = np.minimum(draw.about(size * draw.wildness**0.3, 0.8), 0.4)
    return rate + size * draw.wander(draw.about(years, 1.0) * draw.year)


@growth(chance=0.25, if_tidy=0.15, size=0.15, years=by(0.2, 0.6, 1, 1.6, 2.3, 3))
def filling_up(draw: Draws, rate: Values, size: Values, years: Values) -> Values:
    """A young shop or market, which grows quickly until it nears its size."""
    years = draw.about(years, 0.9)
    first = size * (0.8 + draw.normal()) * np.maximum(1, 2 / years)
    return rate + first * np.exp(-draw.age / years)


@growth(chance=0.1, size=by(0.3, 0.3, 0.2, 0.1, 0.065, 0.05))
def turn(draw: Draws, rate: Values, size: Values) -> Values:
    """A new owner, rival or policy, after which the trend is another."""
    return rate + size * draw.heavy() * (draw.time > draw.moment())


@growth(
    chance=by(0.35, 0.35, 0.35, 0.36, 0.66, 0.7),
    if_tidy=0.08,
    years=by(1, 1, 1, 0.85, 0.9, 1.5),
    size=by(0.6, 0.6, 0.6, 0.55, 0.62, 0.6),
)
def easing(draw: Draws, rate: Values, years: Values, size: Values) -> Values:
    """Any run of growth that was partly luck, and does not go on."""
    moment = draw.now + draw.normal() * np.maximum(years * draw.year, 1)
    return rate * (1 - size * draw.uniform(0.4, 1.6) * (draw.time > moment))


@growth(
    chance=0.01, if_tidy=by(0.1, 0.1, 0.12, 0.15, 0.08, 0.04), size=by(1, 0.6, 0.4, 0.25, 0.2, 0.1)
)
def reversal_of_fortune(draw: Draws, rate: Values, size: Values) -> Values:
    """A decline that is turned round, or a boom that breaks."""
    pace = draw.about(size, 0.5) * np.sign(draw.normal())
    return rate / 4 + pace * np.where(draw.time > draw.moment(), 1, -draw.uniform(0.3, 1.5))


@growth(
    chance=0.02,
    if_tidy=by(0.2, 0.2, 0.28, 0.36, 0.25, 0.14),
    size=by(1.5, 1, 0.6, 0.35, 0.25, 0.12),
    years=by(0.1, 0.6, 1.2, 2, 3, 8),
)
def plateau(draw: Draws, rate: Values, size: Values, years: Values) -> Values:
    """Capacity that is reached, or a fall that finds its floor."""
    end = draw.moment()
    is_moving = (draw.time < end) & (draw.time > end - draw.about(years * draw.year, 1.0))
    return rate * (draw.time < end) / 2 + draw.about(size, 0.6) * np.sign(draw.normal()) * is_moving


@growth(chance=0.008, if_tidy=0.14, size=by(1.5, 1, 0.7, 0.5, 0.3, 0.15))
def run_off(draw: Draws, rate: Values, size: Values) -> Values:
    """A closed book of loans or contracts, which loses the same share each period."""
    return rate / 8 - draw.about(size, 0.6) * (draw.time > draw.moment() * draw.chance(0.3))


@growth(
    chance=0.003,
    if_tidy=by(0.07, 0.07, 0.07, 0.08, 0.04, 0.02),
    size=by(1.5, 0.7, 0.5, 0.35, 0.22, 0.12),
)
def take_off(draw: Draws, rate: Values, size: Values) -> Values:
    """Subscribers, or prices under high inflation: fast growth that compounds."""
    return rate / 2 + draw.about(size, 0.5)


@level(
    chance=0.92,
    if_tidy=0.1,
    size=by(0.12, 0.105, 0.08, 0.047, 0.07, 0.065),
    wild=0.45,
    scatter=0.85,
)
def random_walk(draw: Draws, logs: Values, size: Values, wild: Values, scatter: Values) -> Values:
    """Customers won and lost: small changes that last."""
    size = np.minimum(draw.about(size * draw.wildness**wild, scatter), 0.9) / draw.year**0.5
    moves = draw.white() + draw.chance(0.55) * draw.shocks()
    return logs + 0.8 * size * moves.cumsum(axis=1)


@level(chance=by(0.6, 0.6, 0.6, 0.68, 0.72, 0.8), if_tidy=0.55, least=0.3)
def straight_line(draw: Draws, logs: Values, least: Values) -> Values:
    """Growth by the same amount each period, where others grow by the same share."""
    power = draw.uniform(np.minimum(least, 1), 1)
    rise = power * (logs - logs[:, draw.now - 1 : draw.now])
    # It bends before it reaches zero.
    return np.log(np.maximum(1 + rise, 0.2 * np.exp(np.clip(5 * rise + 4, -4, 0)))) / power


@level(
    chance=by(0.95, 0.88, 0.75, 0.65, 0.55, 0.5),
    if_tidy=0.12,
    size=by(0.72, 0.72, 0.72, 0.54, 0.6, 0.6),
    periods=by(8, 4, 3, 2.5, 1.5, 1.2),
)
def swings(draw: Draws, logs: Values, size: Values, periods: Values) -> Values:
    """Weather, stock levels and moods: changes that fade."""
    size = np.minimum(draw.about(size * (draw.noise + 0.015), 0.7), 0.7)
    return logs + size * draw.wander(draw.about(periods, 1.1))


@level(
    chance=by(0.55, 0.42, 0.32, 0.22, 0.12, 0.1),
    if_tidy=0.0,
    size=0.07,
    years=by(0.01, 0.08, 0.3, 0.8, 1.5, 3),
)
def long_swings(draw: Draws, logs: Values, size: Values, years: Values) -> Values:
    """Campaigns, ranges and rivals that come and go."""
    size = np.minimum(draw.about(size * draw.wildness**0.7), 0.8)
    return logs + size * draw.wander(draw.about(years * draw.year, 0.8))


@level(chance=by(0, 0.05, 0.15, 0.35, 0.42, 0.42), if_tidy=0.0, size=0.045, years=6.8)
def business_cycle(draw: Draws, logs: Values, size: Values, years: Values) -> Values:
    """Industry, building and jobs: booms and busts of some years."""
    angle = draw.time * (2 * np.pi / draw.year) / np.maximum(draw.about(years, 0.4), 3 / draw.year)
    life = draw.about(1.5 * years * draw.year, 0.5)
    waves = draw.glide(life / 2) * np.sin(angle) + draw.glide(life / 2) * np.cos(angle)
    return logs + np.minimum(draw.about(size * draw.wildness**0.5), 0.4) * waves


@level(
    chance=by(0.05, 0.1, 0.15, 0.19, 0.25, 0.22),
    if_tidy=0.0,
    size=by(0.08, 0.08, 0.09, 0.11, 0.12, 0.12),
    years=by(0.05, 0.2, 0.4, 0.7, 0.9, 1.6),
)
def boom_and_bust(draw: Draws, logs: Values, size: Values, years: Values) -> Values:
    """Interest rates, stocks and jobless counts: long runs one way, which are then undone."""
    size = np.minimum(draw.about(size * draw.wildness**0.2, 0.8), 0.8)
    return logs + size * draw.glide(draw.about(years * draw.year, 0.5))


@level(
    chance=by(0.2, 0.2, 0.22, 0.26, 0.3, 0.3), size=0.12, yearly=by(4, 0.9, 0.5, 0.18, 0.13, 0.08)
)
def steps(draw: Draws, logs: Values, size: Values, yearly: Values) -> Values:
    """A contract won or lost, a new price, an account that is reclassified."""
    size = np.minimum(draw.about(size + 1.5 * draw.noise, 0.6), 0.8)
    jumps = draw.events(draw.about(yearly, 0.9) / draw.year) * draw.shocks()
    return logs + size * jumps.cumsum(axis=1)


@level(chance=0.2, if_tidy=0.05, size=0.12, years=by(0.003, 0.02, 0.08, 0.3, 0.6, 1.2))
def slump(draw: Draws, logs: Values, size: Values, years: Values) -> Values:
    """A recession, a strike or a scare, from which it recovers."""
    since = draw.time - draw.uniform(draw.start, len(draw.time))
    depth = (size + 2 * draw.noise) * (1.3 * draw.heavy() - 0.8)
    return logs + depth * (since > 0) * np.exp2(
        -np.minimum(np.abs(since) / draw.about(years * draw.year), 30)
    )


@level(chance=by(0.006, 0.008, 0.012, 0.018, 0.022, 0.025), if_tidy=0.05, pace=0.16)
def life_cycle(draw: Draws, logs: Values, pace: Values) -> Values:
    """A product that catches on, matures and may be replaced."""
    span = draw.now - draw.start
    width, rise = (
        draw.about(pace * span, 0.6),
        draw.start + span * draw.uniform() * draw.uniform(0, 1.5),
    )
    fall = rise + span * draw.uniform(0, 2)
    rising = np.log1p(np.exp(np.clip((rise - draw.time) / width, -20, 6)))
    falling = np.log1p(np.exp(np.clip((draw.time - fall) / width / draw.between(1, 4), -20, 6)))
    return logs - rising - falling


@level(chance=0.02, if_tidy=0.22, if_new=0.22, size=0.45)
def new_level(draw: Draws, logs: Values, size: Values) -> Values:
    """A branch that is sold or a customer that is won: one large step, often at a year's end."""
    moment = draw.uniform(draw.start, draw.now)
    years_ago = np.round((draw.now - moment) / draw.year)
    moment = np.where(draw.chance(0.25), draw.now - years_ago * draw.year - 0.5, moment)
    is_past = (draw.time > moment) & (moment < draw.now - 1)
    return logs + np.minimum(draw.about(size, 0.6), 2) * np.sign(draw.normal()) * is_past


@level(chance=0.04, if_tidy=0.14, periods=by(200, 40, 14, 7, 4, 3))
def opening(draw: Draws, logs: Values, periods: Values) -> Values:
    """A new product or shop, which climbs from nearly nothing and then levels off."""
    age = (np.maximum(draw.time - draw.start, 0) + draw.uniform(0.5, 2)) / draw.about(periods)
    return logs + draw.uniform(1, 1.8) * np.log(-np.expm1(-age))


@level(chance=0.01, if_tidy=0.06, periods=by(300, 60, 18, 8, 4, 3))
def fading_away(draw: Draws, logs: Values, periods: Values) -> Values:
    """A hit or a campaign, which sells most when it is new."""
    age = np.minimum(np.maximum(draw.time - draw.start, 0) / draw.about(periods), 20)
    return logs + np.log(np.exp(-age) + draw.between(0.02, 0.5))
