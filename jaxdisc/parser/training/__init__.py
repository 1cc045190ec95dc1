"""Learning the stages, for `fit` and for the ready parsers."""
