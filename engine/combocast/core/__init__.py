"""Frozen types, the calendar and errors: the vocabulary of every other layer."""
