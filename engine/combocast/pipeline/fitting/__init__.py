"""From the stored input to an outcome for each combo."""
