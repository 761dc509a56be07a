"""Runs PyTorch's graphs in Weft. Importing a module of this package imports PyTorch.

`backend` takes graphs from `torch.compile`, and `programs` from `torch.export`. Both have them
decomposed until each operation is in the `table` of `lowerings`. `rewrites` and `folding` move work
on weights out of the calls, `placement` decides what runs where, and `interpreter` turns a run of
nodes into lazy arrays. `runner` strings the runs together, and `weights` stay on the device
until their `contents` change.
"""
