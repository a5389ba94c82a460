"""Trains the model that proposes triggers."""
