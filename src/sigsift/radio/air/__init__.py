"""Generated recordings that are as varied and as flawed as real ones."""
