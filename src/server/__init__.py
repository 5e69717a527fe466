"""The command line, the settings, the access policy, and HTTP as the spec describes it."""
