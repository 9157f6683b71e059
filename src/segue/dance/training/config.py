"""M2BNet's configurations. They are separate from the network, so selecting one needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelConfig:
    """The network's size and components. Each of the paper's ablations disables one component."""

    widths: tuple[int, int, int]
    rate_hz: int
    dropout: float
    graph: bool = True
    temporal: bool = True
    residual: bool = True
    dense_head: bool = True

    @property
    def checkpoint_key(self) -> str:
        """The key in stored checkpoints, which pins the released class and field names."""
        return repr(self).replace(type(self).__name__, "Design")


PRESETS = {
    "small": ModelConfig(widths=(16, 24, 32), rate_hz=30, dropout=0.0),
    "paper": ModelConfig(widths=(64, 128, 256), rate_hz=60, dropout=0.1),
}
