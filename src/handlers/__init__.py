"""A module for each resource: a validated request in, a runtime call, a wire object out.

A handler is the function that has its operation's id as its name.
"""
