"""What a teacher runs: rosters, hand-outs, returned work and the gradebook."""
