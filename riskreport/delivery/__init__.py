"""Email and the schedule."""
