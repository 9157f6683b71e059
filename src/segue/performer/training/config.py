"""The sizes and optimizer settings of a performer's networks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PerformerConfig:
    """Hyperparameters. The defaults are the `small` preset's."""

    gru_size: int = 64
    dense_sizes: tuple[int, int] = (256, 128)
    motion_learning_rate: float = 3e-3
    dropout: float = 0.2
    image_side_px: int = 128
    generator_width: int = 16
    """Channels in the global generator's first layer; the local enhancer's has half as many."""
    downsampling_count: int = 2
    block_counts: tuple[int, int] = (3, 1)
    """Residual blocks in the global generator and in the local enhancer."""
    discriminator_width: int = 12
    discriminator_scale_count: int = 2
    generator_learning_rate: float = 2e-3
    pixel_loss_weight: float = 50
    """The weight of an L1 loss, which is not in the paper but which a short run needs."""
    use_cosine_decay: bool = True


PRESETS = {
    "small": PerformerConfig(),
    "paper": PerformerConfig(
        gru_size=512,
        dense_sizes=(1024, 512),
        motion_learning_rate=2.5e-4,
        dropout=0,
        image_side_px=480,
        generator_width=64,
        downsampling_count=4,
        block_counts=(9, 3),
        discriminator_width=64,
        discriminator_scale_count=3,
        generator_learning_rate=2e-4,
        pixel_loss_weight=0,
        use_cosine_decay=False,
    ),
}
