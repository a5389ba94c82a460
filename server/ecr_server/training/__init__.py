"""Making tables and models from corpora. The only part of the server that reads corpus files."""
