"""How combonet's weights are made. None of this is installed with combocast."""
