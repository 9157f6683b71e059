"""The `segue` command. Its job commands are derived from the job signatures."""
