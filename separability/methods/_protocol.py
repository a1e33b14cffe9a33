"""Where released pickles, and methods written for the first release, find these classes."""

from separability._engine.protocol import Method, Perturbed, Proposal, Stop, Trace

__all__ = ["Method", "Perturbed", "Proposal", "Stop", "Trace"]
