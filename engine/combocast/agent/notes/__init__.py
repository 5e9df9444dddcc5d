"""The LLM as a reader: it says what happened, and the engine checks that and does the sums."""
