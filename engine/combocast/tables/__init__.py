"""The Delta tables of a project: their names and columns."""
