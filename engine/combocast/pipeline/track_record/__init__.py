"""How earlier versions fared, and what the next one learns from that."""
