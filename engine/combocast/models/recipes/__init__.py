"""Steps that prepare a history for a model, each paired with its inverse."""
