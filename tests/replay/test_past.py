"""What was known at an origin."""

from datetime import date

from combocast.core.notes import Note
from combocast.pipeline.replay.past import written_by
from combocast.tables.layout import Layout


def test_a_note_from_the_day_after_a_week_ended_was_not_known():
    friday = Layout("week", date(2024, 3, 8), ())
    notes = [Note("Prices rise", date(2024, 3, day), ()) for day in (8, 9, 10)]
    assert written_by(friday.end, notes, friday) == notes[:1]
