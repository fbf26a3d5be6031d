"""Tasks, their simulators and drivers, the stepping loop and evaluation."""
