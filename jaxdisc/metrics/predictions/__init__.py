"""Predicted links as programs write them: jaxdisc's own formats, and ids with links but no texts."""
