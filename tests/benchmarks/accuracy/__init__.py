"""What the detectors hide and what they wrongly hide, beside Presidio.

The material in `benchmarks/prose/` was written without sight of the detectors' rules. It is a fair measure only while
nobody tunes a rule to it, so don't read it, or use `--show`, when working on them.
"""
