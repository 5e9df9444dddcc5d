"""What an LLM gains by reading planners' notes, against the rules on the same series."""
