"""What the figure shows, as plain data: who reads and writes which cells, and where that goes wrong."""
