"""Other annotation tools, on the SDK."""
