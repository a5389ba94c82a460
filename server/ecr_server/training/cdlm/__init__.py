"""Making model folders for the ranker `cdlm`, from published checkpoints or by training."""
