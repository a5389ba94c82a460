"""Clusters a whole pool at once, and chooses the questions that would improve that most."""
