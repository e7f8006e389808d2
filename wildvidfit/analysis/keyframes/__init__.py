"""Instruction-guided keyframe sampling (KeyTailor, Eq. 1 and Algorithm 1). Every engine is given its choice."""

from wildvidfit.analysis.keyframes.sampler import Keyframes, KeyframeSampler, KeyframeSettings, split_settings

__all__ = ["KeyframeSampler", "KeyframeSettings", "Keyframes", "split_settings"]
