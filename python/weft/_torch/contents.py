"""Tells whether a tensor's memory has been written to.

A tensor's version misses writes through `.data` or NumPy, and those of the fused optimizers. So its
storage is marked as copy-on-write, with no other owner: PyTorch then clears the mark whenever it
hands out a pointer to write through, and copies nothing. Some readers ask for such a pointer too,
so a cleared mark only means that a checksum has to decide.
"""

import warnings
import weakref
import zlib
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import torch

_SLOW_TO_READ = 2**24  # Bytes, which take some milliseconds.

is_marked = torch._C._is_cow_tensor  # type: ignore[attr-defined]
address_of = torch._C._data_address  # type: ignore[attr-defined]  # `data_ptr` clears the mark.

# As they were when each storage was marked.
_fingerprints: weakref.WeakKeyDictionary[torch.UntypedStorage, Hashable]
_fingerprints = weakref.WeakKeyDictionary()
revision = 0  # It counts their changes: marking one tensor also marks those that share its storage.


def fingerprint(tensor: torch.Tensor, has_changed: bool = False) -> Hashable:
    """It differs after a write to the tensor's storage. A write that is known needs no checksum."""
    global revision
    storage = tensor.untyped_storage()
    known = _fingerprints.get(storage)
    if known is not None and is_marked(tensor) and not has_changed:
        return known
    found = object() if has_changed and mark(tensor) else _checksum(tensor)
    revision += known is not None and found != known
    _fingerprints[storage] = found
    mark(tensor)
    return found


def _checksum(tensor: torch.Tensor) -> int:
    whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    return zlib.crc32(np.from_dlpack(whole.cpu()).data)


def mark(tensor: torch.Tensor) -> bool:
    """It fails for memory that others can write to without asking PyTorch."""
    if is_marked(tensor):
        return True
    storage = tensor.untyped_storage()
    if storage.nbytes() == 0:  # It may be meant to grow, which marked memory cannot.
        return False
    if not storage.resizable() and _has_aliases(tensor):  # A NumPy array fixes the size.
        return False
    try:
        torch._lazy_clone(tensor.detach())
    except RuntimeError:  # The memory is not PyTorch's own.
        return False
    return True


def _has_aliases(tensor: torch.Tensor) -> bool:
    owners = 2  # The tensor, and Python's object for the storage.
    return bool(torch._C._storage_Use_Count(tensor.untyped_storage()._cdata) > owners)


def adopt(tensors: list[torch.Tensor]) -> None:
    """Moves weights out of a mapped checkpoint, where loaders leave them, so they can be marked."""
    foreign = [x for x in tensors if x.is_cpu and not x.untyped_storage().resizable()]
    files = _privately_mapped_files() if foreign else []
    for tensor in foreign:
        if not _has_aliases(tensor) and any(address_of(tensor) in file for file in files):
            with torch.inference_mode(tensor.is_inference()):
                own = tensor.new_empty_strided(tensor.shape, tensor.stride())
                tensor.data = own.copy_(tensor.detach())


def _privately_mapped_files() -> list[range]:
    """Their addresses, on Linux."""
    listing = Path("/proc/self/maps")
    rows = map(bytes.split, listing.read_bytes().splitlines() if listing.exists() else [])
    return [
        range(*(int(bound, 16) for bound in span.split(b"-")))
        for span, access, _, _, inode, *_ in rows
        if access == b"rw-p" and inode != b"0"
    ]


def warn_if_slow(unmarked: list[torch.Tensor]) -> None:
    if sum(tensor.untyped_storage().nbytes() for tensor in unmarked) > _SLOW_TO_READ:
        warnings.warn(
            "torch.compile: some weights share their memory with NumPy, a file or another process, "
            "so every call reads them to look for changes. To save that time, give each its own: "
            "`p.data = p.data.clone()`.",
            stacklevel=1,
        )
