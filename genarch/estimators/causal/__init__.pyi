from .model import CausalMixture
from .protocol import Protocol
from .results import CausalResults

__all__ = ["CausalMixture", "CausalResults", "Protocol"]
