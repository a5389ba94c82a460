"""What the page and the adapters for other tools share."""
