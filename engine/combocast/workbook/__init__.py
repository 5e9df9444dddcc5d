"""The planning workbook: one version, laid out as a finance team reads it."""
