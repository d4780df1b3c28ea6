"""What a student meets: the kinds of task, how each is marked, and the lessons' exercises."""
