"""The numbers that shape forecasts and could have been otherwise, each with what it rests on.

Design: scored as part of a design, on the tuning half of M3 and Tourism and on the business files.
Panels: checked on generated cases, and on the business panels' earlier windows.
Tails: chosen for quantile loss and coverage, on the tuning half and those windows.
Judgement: not tuned.

Those that differ by frequency are in `frequency`. Tolerances and limits on memory stay with their
code, as do the settings of each library's regressor.
"""

# Series
SPARSE_SHARE = 0.3  # Judgement: of zeros, from which a series is sparse
MOST_STRAYS = 2  # Judgement: values of the other sign that are stray, however large
STRAY_SHARE = 0.15  # Judgement: of the volume, under which any number of them are

# Folds
SEARCH_FOLDS = {"fast": 2, "balanced": 3, "thorough": 6}  # Judgement
SHORT_HORIZON = 3  # Judgement: so few points to a fold that twice the folds are needed
LONG_HORIZON = 24  # Judgement: so many that `balanced` needs no more folds than `fast`

# The default blend
# Design. The shares of the global model and of the network; the models that take the rest; and
# those that join them where the settings leave both of the first two out.
BLENDS = {
    "usual": (0.35, 0.4, ("theta",), ("ets", "airline", "ces")),
    "daily or weekly": (0.6, 0.3, ("theta",), ("ces",)),
    "hourly": (0.25, 0.25, ("seasonal_profile",), ()),
    "sparse": (0.55, 0.2, ("imapa",), ("tsb", "adida")),
}
THETA_LEEWAY = 1.5  # Design: in the network's spreads, either side of its forecast
FOUNDATION_SHARE = 0.3  # Judgement
AMPLE_CONTEXT = 200  # Design: periods below which that share shrinks, since they lose on short ones

# Blending
LEAST_CHOICE_SHARE = 0.1  # Judgement: the planner may know what the backtests cannot show
DECISIVE_SHARE = 0.9  # Judgement: beyond this the default only adds error
SCEPTICISM = 1.5  # Design: log-odds against a choice made on the folds that judge it
MOST_EVIDENCE = 12.0  # Judgement: the most by which a lead in log error is multiplied
RANGES_OF_ROOM = 3  # Judgement: how far beyond its history a forecast may go

# Distributions: the spread of an amount. Tails.
SPREAD_SCALE = 0.95  # times the network's
UNTESTED_SPREAD = 0.15  # Judgement: of the level, for a history too short to show any change
GROWTH_BY_HISTORY = 0.6  # the power of one plus the steps ahead over the length of the history
DISSENT_SAY, MOST_DISSENT = 0.7, 4  # the part that counts of the spreads between two opinions
NETWORK_EVIDENCE = 25  # against the root of the number of backtest errors
# The power of a step's width by which misses grow, and the sum of squared logs that this counts as.
USUAL_CONTRAST, CONTRAST_EVIDENCE = -0.15, 8
CUSHION = 4  # Judgement: in spreads, the part of an error that does not follow the level
MOST_LEVEL_DOUBT = 0.5  # Judgement: of the level, after a jump at the end
FREAK_MISS = 10  # Judgement: times the series' median, its spread and its usual miss

# Distributions: the shape of an amount. Tails.
MISS_FREEDOM = 4.6  # of a Student's t
UPSIDE = 0.16  # by which misses above are the larger
ROOT_OFFSET = 0.2  # in spreads
LEAST_TAIL = 0.3  # Judgement: of the usual

# Distributions: intermittent demand. Tails.
INTERMITTENT_SHARE = 0.1  # of zeros
INTERMITTENT_FLIPS = 0.25  # unforetold changes between nothing and something, for each order
REVIVAL = 0.35  # the least rate, as a share of the history's mean
# What the network's variance lacks: times the rate and the usual order, and times the rate squared.
ARRIVAL_VARIANCE, RATE_DOUBT = 0.4, 0.07
USUAL_SIZE_VARIATION, PRIOR_ORDERS = 0.6, 6  # and the orders that this guess counts as

# Distributions: what luck accounts for, in logs. Tails. The first number holds however much
# evidence there is, and the second shrinks with the root of the number of errors or of series.
SERIES_LUCK = (1.0, 3.0)
SIZE_LUCK = (0.1, 0.9)
LONG_TAIL_LUCK, SHORT_TAIL_LUCK = (0.06, 0.6), (0.25, 0.6)
BIAS_LUCK = (0.25, 1.0)  # in spreads

# Distributions: sums. Tails.
ERROR_FADING = 0.25  # lasting errors are correlated by the ratio of their steps to this power
USUAL_PERSISTENCE, USUAL_ORDER_PERSISTENCE = 0.5, 0.1  # the share of the variance that lasts
PRIOR_SERIES = 3  # that guess counts as this many series
PRIOR_FOLDS = 1.5  # and the panel's figure as this many folds
LEAST_PERSISTENCE, PERSISTENCE_POWER = 0.005, 0.55  # a few folds show less of it than there is

# Distributions: learning from issued forecasts. Judgement, checked on generated cases.
WIDENING_GAIN, MOST_WIDENING_GAIN = 0.12, 0.6  # by the root of the number of actuals, and at most
MOST_WIDENING_STEP = 0.1  # in logs, at one update
WIDENING_RANGE = (0.5, 2.5)

# The search
CLEAR_GAIN = 0.9  # Design: smaller gains are mostly luck, and do not last
TOLERATED_LOSS = 1.25  # Judgement: times the default's error, for options that a user may ask for
FEWEST_KEPT = 3  # Judgement: values that a later start, or periods left out, must leave
NEAR_THE_LEADER = 1.15  # Judgement: times the leader's error
MOST_LEADERS = 3  # Judgement
MOST_REGRESSORS_TRIED = 4  # Judgement: together, by the rules
QUICK_MS = 2  # Judgement: a model this quick is fitted in its cohort's task
COSTLY_MS = 100  # Judgement: a model this slow is dropped after one hopeless fold
HOPELESS = 1.5  # Judgement: times the error of the worst default model

# Effects: their sizes. Panels.
FEWEST_EFFECT_POINTS = 6
FEW_ZEROS = 0.02  # the share of zeros up to which factors are found from logs
MISS_TOLERANCE = {"log": 2.5, "count": 6.0, "amount": 2.5}
FACTOR_RANGE = (0.02, 200.0)  # the least and the most
EFFECT_EVIDENCE = 6.0  # squared standard errors, over an effect's terms
SHARED_EVIDENCE = 0.25  # the part that counts of a driver's evidence, were the others known
EFFECT_HALF_LIFE = 0.4  # of a period's weight, as a share of the memory
AMOUNT_EVIDENCE = 12.0  # twice the log likelihood ratio by which amounts must beat factors
LONG_SHOT_EVIDENCE = 4.0  # standard errors
MOST_LONG_SHOTS = 12
STUBBORNNESS = 2.0  # how much it takes for one term to differ from its family
PANEL_SHARE = 0.7  # of a size's prior variance, which the panel's scatter sets
FAMILY_DOUBT = 1.0  # terms of size zero that each family is taken to have
SHARED_NOISE = 0.1  # siblings meet the same weather, so their errors do not all cancel
GROUP_EVIDENCE = 3.0  # standard errors by which groups must differ more than by chance
MOST_GROUP_SUMS = 10_000  # Judgement: the weightiest, of a term in a group, that are kept

# Effects: occasions. Panels.
OCCASION_EVIDENCE = 11.0  # a log likelihood ratio, over the years
OCCASION_FREEDOM = 8.0  # of the Student's t that runs of days follow by chance
OCCASION_VARIATION, OCCASION_SCATTER = 0.2, 0.5  # of a size: between years, and between series
FEAST_EVIDENCE = 4.3  # standard errors, where the periods are months
LEAST_OCCASION = 0.07  # as a share of the series
MOST_OCCASIONS = 12
CHANCE_OCCASIONS = 0.015  # Judgement: that a series' other spikes may be expected to make

# Effects: closures. Panels.
CLOSURE_OCCASIONS = 26  # occasions that are weighed
CLOSURE_EXCEPTIONS = 0.03  # of occasions, on which something that is shut still has a value
CLOSURE_EVIDENCE = 5.5  # a log likelihood ratio, to which the log of the number of tries is added
CLOSURE_NEARBY = 28  # periods either side, from which the chance of an empty one is judged

# Effects: drivers. Panels.
WIDEST_PRICE_RATIO = 20  # of a driver's values, beyond which it is no price
LEAST_DRIVER_REACH = 0.3  # outside the range seen, in logs or standard deviations
LONGEST_DRIVER_LAG = 14

# Effects: what siblings take from each other. Panels.
MOST_RIVALS = 300  # Judgement: in a larger group, no one series is felt
PAIRED_LABELS = 8  # Judgement: the first keys and attributes, of which any two may name a group
RIVAL_SAMPLE = 150  # Judgement: series on which a way to group them is tried
NEARER_RIVALS = 0.7  # Judgement: of what the best way explains, which will do for smaller groups
RIVAL_EVIDENCE, FURTHER_EVIDENCE = 3.5, 2.5  # standard errors: for one driver, and for any more
RIVAL_SIZE = 4.0  # to expect, if all the others double a price or have an offer

# Effects: borrowed seasons. Panels, with some histories cut short.
BORROWING_AGES = (1.25, 2.5)  # in cycles: between these, a borrowed season fades away
LENDERS, DAILY_LENDERS = (150, 1000), (50, 500)  # Judgement: bounds on a tenth of the panel
MOST_SEASON_POINTS = 24  # that a long overlap counts as
LEAST_SEASON_NOISE = 0.02  # in logs
YOUNG_GROWTH = 0.4  # Judgement: to expect over a cycle, in logs
CALMER_THAN_LENDERS = (
    20  # Judgement: times less variance, from which a series seems of another kind
)
SEASON_DRIFT = 0.4  # the part of a miss that is carried to the next period
# Judgement: multiples of the siblings' season that a series may have, with their chances.
SEASON_STRENGTHS = ((0, 0.04), (0.4, 0.03), (0.7, 0.11), (1, 0.66), (1.3, 0.13), (1.7, 0.03))
LEAST_SEASON = 0.02  # Judgement: from trough to peak, in logs

# Effects: shocks. Panels.
FEWEST_SHOCK_POINTS, FEWEST_FREAK_POINTS = 12, 5
FREAK = 15  # Judgement: times every other value
SPIKE_DEVIATIONS = 6.0  # robust standard deviations
SHOCK_SHARE = 0.1  # of the periods: with more shocks than that, they are the nature of the series
STRETCH_DEVIATIONS = 5.0
JUMP_DEVIATIONS = 5.0
EDGE_DEVIATIONS = 2.5  # at which the periods beside an abnormal one go with it
RECURRING_SHARE = 0.35  # the share of its size at which another year has the same swing
DOUBTFUL_JUMP = 0.7  # a month's jump of this much in logs is seldom a new level
OUTAGE_EVIDENCE = 12.0  # the log of the odds against so many zeros in a row

# Events. Judgement, checked on generated cases.
GUESS = 0.3  # the standard deviation of a stated size, as a share of it
MOST_UNDERSTATED = 1.5  # the most by which past campaigns may raise a future one's stated size
COUNTERFACTUAL_CYCLES = 6  # seasons before an event that show what would have happened
UNTESTED_COUNTERFACTUAL = 0.25  # its standard deviation, where the history is too short to try it
DRIFT_RANGE = (0.7, 1.4)  # the most by which the trend may move it
LAUNCH_DOUBT = 0.5  # the standard deviation of a new series' level, as a share of it
LAUNCH_EVIDENCE = 0.3  # the share of `patience` periods whose actuals weigh as much as the plan
MOST_SIBLINGS = 60  # that a launch borrows from
STOCK_OUT_EVIDENCE = 7.0  # the log of the odds against so many zeros in a row
ALIKE_VOLUMES = 1.6  # the ratio within which new series may be an ended one's successors
REGULAR_SHARE = 0.6  # of periods with a value, for a series' silence to mean that it ended

# The seasonal profile. Panels.
PROFILE_DECAY = 0.88  # the weight left to a cycle for each one that follows it
PROFILE_MIDDLE = 0.35  # how far from the median a value still counts, as a share of the ranking
PROFILE_CYCLES = 20

# Patterns in a history
SHORTEST_WITH_STRUCTURE = 8  # Judgement: periods
LONGEST_UNUSUAL_PERIOD = 60  # Judgement
COLLINEAR = 0.98  # Judgement: the correlation between two regressors
SHORTEST_WITH_ANOMALIES = 10  # Judgement: periods
OUTLIER_DEVIATIONS = 4.5  # Judgement
# Twice the log likelihood ratio of a step. About 1 plain series in 100 reaches it.
STEP_EVIDENCE = 18.0
STEP_MARGIN = 3  # Judgement: points needed on either side, to tell a step from a spike
STEP_SMOOTHINGS = (0.01, 0.1, 0.25, 0.5, 0.75, 1.0)  # Judgement
SEASON_DECAYS = (0.5, 0.75, 0.95)  # Design: the weight left per cycle of distance
RIDGE_SMOOTHINGS = (0.01, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0)  # Judgement

# Recipes and the models of one series
SHORTEST_AFTER_LAUNCH = 8  # Judgement: periods
LONGEST_SHORT_PERIOD = 24  # Judgement: state-space models hold a state per position
SHARP_PEAK = 3  # Judgement: times the middling position of the season
HARMONIC_BANDS = (2, 6, 13, 26)  # Judgement: harmonics up to each bound share a penalty
MOST_CATEGORIES = 20  # Judgement: of a regressor, the commonest
LONGEST_REGRESSOR_LAG = 28  # Judgement
FEWEST_LAGGED_ROWS = 6  # Judgement
IMPORTANCE_KEPT = 0.9  # Judgement: by feature selection
MOST_STEPS_TRAINED = 24  # Judgement: beyond it, neighbouring steps share a model
PROPHET_HARMONICS = 10  # Judgement
ENSEMBLE_ORIGINS = 4  # Judgement
ENSEMBLE_PRIOR_POINTS = 3  # Judgement: errors that the pull to equal weights counts as
LONGEST_CONTEXT = 1024  # Judgement: periods that a foundation model sees

# The global model
FEWEST_PANEL_SERIES = 5  # Judgement
FEWEST_PANEL_ROWS = 200  # Judgement
FEWEST_PANEL_POINTS = 4  # Judgement: observed values, for a series to take part
SMALLEST_KEY_GROUP = 3  # Judgement: series that share a key value; a rarer one only names them
MOST_KEY_GROUPS = 60  # Judgement: per key, the largest
MOST_PANEL_CATEGORIES = 5  # Judgement: of a regressor, the commonest
STEPS_PER_WINDOW = 8  # Design: more would repeat what the window has already taught
RECENCY = 1.5  # Design: the power with which a window's odds of being sampled fall with age
LARGEST_MISS = 50.0  # Design: in likely errors, so that one runaway series teaches little
# Caution about growth. Design: it grows with the time ahead, or near forecasts would run low.
TILT_PER_YEAR, MOST_TILT = 0.25, 1.6
MEDIAN_LIKE, MEAN_LIKE = 0.15, 6.0  # Design: where the loss turns from squared to absolute
AMPLE_HORIZONS = 2000  # Design: of observed values; fewer earn fewer trees
# Windows, trees and learning rate. Design: 10,000 windows did no better than 4,000.
USUAL_TREES, THOROUGH_TREES = (4_000, 70, 0.16), (25_000, 200, 0.06)
# LightGBM's. Design.
TREE_SETTINGS = {
    "num_leaves": 10,
    "min_data_in_leaf": 40,
    "lambda_l2": 20,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
}

# Rounding
DUST = 1e-9  # Judgement: a forecast below this share of the history's peak is zero

# Reviews
# A change on the year before is a surprise beyond this many times the usual one, plus this share
# of the level. Design: by how many of a business's series it picks.
SURPRISE, ORDINARY_CHANGE = 2, 0.1
SHOWN_EFFECT = 0.03  # Judgement: of the forecast's peak, for a component to be worth its tokens
BLIND_SAMPLE = 8, 24  # Judgement: the least and the most reviews at an earlier origin
FIRST_WEIGHTS = {"low": 0.3, "medium": 0.6, "high": 0.8}  # Judgement: with no record
REVISION_PRIOR = 0.75  # Judgement: a few clear results outweigh those
REVISION_TOLL = 0.04  # Design: the gain that each must show, so that changing all costs a say
OTHER_CONFIDENCE = 0.5  # Judgement: what a result counts for at another level of confidence
LARGEST_STATED_MULTIPLE = 3  # Judgement: a new level further off is an amount, not a percent

# Reconciliation
LEAST_MEMORY = 24  # Judgement: periods of history that sway a forecast
IMMATERIAL = 0.01  # Judgement: of a total's volume
MOST_MISSING = 0.1  # Judgement: of the weight in a mean of rates
FAR_OUT = 3  # Tukey's: interquartile ranges beyond a quartile
FADED = 0.05  # Judgement: a leaf whose forecast is below this share of its past has ended
RUNAWAY = 10  # Judgement: times the peak of the history
PRIOR_ERRORS = 12  # Judgement: what is assumed without a backtest counts as this many errors
LONE_SPREAD = 0.15  # Judgement: of the level, for a history too short to show any change
FURTHEST_MOVE = 3  # Judgement: standard deviations of a leaf's own error
LARGEST_ERROR_RATIO = 10  # Judgement: so that no one node decides the choice of method
LEAST_TESTED = 0.5  # Judgement: of a total's volume, for its leaves' errors to speak for it
