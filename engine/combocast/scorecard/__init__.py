"""Who forecast better, in a replay or as issued. The sums are SQL, and the conclusions numpy."""
