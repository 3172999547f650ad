"""Decision trees: ID3 and C4.5. The measures of information that they choose by are public, in bits."""

from typing import TYPE_CHECKING

from latentia.core.lazy import lazy_exports

__all__ = ["conditional_entropy", "entropy", "information_gain", "kl_divergence"]

if TYPE_CHECKING:
    from latentia.tree.information import conditional_entropy, entropy, information_gain, kl_divergence
else:
    __getattr__, __dir__ = lazy_exports(__name__, **dict.fromkeys(__all__, "information"))
