"""A table of one series, which has no key column."""

NO_KEYS = ("(series)",)  # as `combo_variables`
ONLY_COMBO = "series"
