"""combonet: a small network, pretrained on simulated series, that runs on numpy."""
