"""The arithmetic of a finance team's plan: fiscal periods, measures, budgets and scenarios."""
