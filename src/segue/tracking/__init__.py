"""Person detection, pose tracking and shot detection."""
