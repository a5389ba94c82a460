"""The wire contract that the client and the server share."""
