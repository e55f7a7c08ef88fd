"""The sections of ./run bench, and what they share."""
