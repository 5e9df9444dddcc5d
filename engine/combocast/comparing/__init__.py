"""Why a forecast changed, and why it is what it is."""
