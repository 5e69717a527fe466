"""Each CLI's protocol, translated into one set of events."""
