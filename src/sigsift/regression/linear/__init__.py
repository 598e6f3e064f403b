"""The linear model y = Ax + n, by maximum likelihood."""
