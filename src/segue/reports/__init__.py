"""Report models, and their JSON and HTML writers."""
