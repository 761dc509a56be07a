"""A run that uses every part of training. As a script: DEVICE CHECKPOINT STEPS NEW_CHECKPOINT."""

import itertools
import sys

import weft
from training_models import TASKS
from weft import nn, optim


class Run:
    def __init__(self, device, compiled=True):
        self.device = device
        self.model = model = TASKS["cnn"].model(nn, dropout=0.3).to(device)
        schedule = optim.warmup(2, optim.cosine_decay(10), start=0.5)
        self.optimizer = optimizer = optim.AdamW(model, schedule=schedule)
        self.scaler = scaler = optim.LossScaler(growth_interval=3, device=device)
        # `compile` cannot see into this counter, so counting does not cause another trace.
        self._calls = calls = itertools.count()

        def step(images, labels):
            next(calls)
            loss, gradients = scaler.value_and_grad(
                lambda model: nn.functional.cross_entropy(model(images), labels)
            )(model)
            scaler.step(optimizer, optim.clip_grad_norm(gradients, 0.5)[0])
            return loss

        self._step = weft.compile(step) if compiled else step

    def traces(self):
        """Ask only once."""
        return next(self._calls)

    def step(self, lr=None):
        if lr is not None:
            self.optimizer.lr = lr
        batch = TASKS["cnn"].batch(int(self.optimizer.step_count))
        return float(self._step(*(weft.asarray(x, device=self.device) for x in batch)))

    def save(self, path):
        optim.save_checkpoint(path, self.model, self.optimizer, scaler=self.scaler)

    def load(self, path):
        optim.load_checkpoint(path, self.model, self.optimizer, scaler=self.scaler)


if __name__ == "__main__":
    device_id, source, steps, target = sys.argv[1:]
    run = Run(weft.Device(device_id))
    run.load(source)
    for _ in range(int(steps)):
        run.step()
    run.save(target)
