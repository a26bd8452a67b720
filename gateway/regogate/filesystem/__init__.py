"""Where paths lead on this machine.

A hook loads this for each call, so it uses only the standard library, and none of its slow modules such as `typing`.
"""
