"""Scripts that build the book and keep the lessons' stored outputs fresh. They are not installed."""
