"""Make totals add up, apply overrides, and total the fiscal quarters and years."""
