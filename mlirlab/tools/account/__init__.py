"""The account of a program: what bufferization allocates and copies, why, and for how long."""
