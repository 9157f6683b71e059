"""`segue batch`, and the worker pool that it shares with the studio."""
