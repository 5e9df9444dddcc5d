"""The series that need a person."""

from combocast.tables.table import NUMBER, TEXT, WHOLE, Table

FAILED_A_CHECK = "Failed a check"

ATTENTION = Table(
    "attention",
    "A row per combo that needs a person. reason has a line for each cause, as in 'Lasting bias: "
    "...', and amount is the most that any of them puts in doubt. rank is 1 for the largest amount "
    "of each measure, but those that failed a check come first. A held version has only those. "
    "A key called rank is key_rank here, and so for amount.",
    {"combo": TEXT, "rank": WHOLE, "reason": TEXT, "amount": NUMBER},
    keyed=True,
)
