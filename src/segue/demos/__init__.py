"""`segue demo`: synthetic inputs, the jobs that are run on them, and a page of the results."""
