"""Optimizers, learning-rate schedules, gradient clipping, loss scaling and checkpoints."""

from weft.optim._checkpoints import load_checkpoint, save_checkpoint
from weft.optim._gradients import LossScaler, clip_grad_norm, clip_grad_value
from weft.optim._optimizers import SGD, AdamW, Optimizer
from weft.optim._schedules import (
    Schedule,
    cosine_decay,
    exponential_decay,
    linear_decay,
    step_decay,
    warmup,
)

__all__ = [
    "SGD",
    "AdamW",
    "LossScaler",
    "Optimizer",
    "Schedule",
    "clip_grad_norm",
    "clip_grad_value",
    "cosine_decay",
    "exponential_decay",
    "linear_decay",
    "load_checkpoint",
    "save_checkpoint",
    "step_decay",
    "warmup",
]
