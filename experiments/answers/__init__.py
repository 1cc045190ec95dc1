"""The learnt parts of `threads` beyond its links, and how well its views do."""
