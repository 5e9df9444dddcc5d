"""A project as it is stored: its versions, and reading their results."""
