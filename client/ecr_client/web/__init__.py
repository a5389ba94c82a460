"""What the page and the INCEpTION adapter share."""
