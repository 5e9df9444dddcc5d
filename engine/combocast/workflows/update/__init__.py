"""The update job: refit the stored choices on new data."""

from combocast.workflows.update.job import update

__all__ = ["update"]
