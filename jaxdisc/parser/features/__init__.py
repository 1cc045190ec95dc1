"""What the stages read of a log: cues, words and attention."""
