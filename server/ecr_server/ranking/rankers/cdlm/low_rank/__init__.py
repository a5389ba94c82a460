"""The cross-encoder that ships with ecr: the lower layers read each sentence once, and the upper ones each pair."""
