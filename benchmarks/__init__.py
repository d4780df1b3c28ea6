"""Speed, as ratios within one run. `python tasks.py bench` prints the table."""
