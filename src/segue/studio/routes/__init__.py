"""The HTTP API. Requests name files by asset id, so none can name a path."""
