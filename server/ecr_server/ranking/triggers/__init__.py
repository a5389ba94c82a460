"""Proposes the words that name events in plain text."""
