"""The six tools, the two planners that use them, and the search for one combo's forecast."""
