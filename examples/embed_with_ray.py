"""Embeds a corpus with Ray Data, one actor for each device of each machine in the cluster.

    python embed_with_ray.py sentence-transformers/all-MiniLM-L6-v2 corpus.txt embeddings/

The corpus has a text on each line. The result is Parquet, with the columns "text" and "embedding",
in no fixed order. Only this machine needs the model's files: the actors get it as a pickle.
"""

import argparse
import pickle
from typing import Any

import numpy as np
import ray
import weft
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


class Embed:
    """An actor: the model, on one device."""

    def __init__(self, pickled_model: ray.ObjectRef, device: str) -> None:
        with weft.unpickle_on(device):
            self.model = pickle.loads(ray.get(pickled_model))

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        embeddings = np.asarray(self.model.embed(list(batch["text"])))
        devices = np.full(len(embeddings), self.model.device.id)
        return {"text": batch["text"], "embedding": embeddings, "device": devices}


@ray.remote(num_cpus=0)
def own_devices() -> list[str]:
    """This machine's GPUs, else its CPU. Several back ends may list one GPU, so one is chosen."""
    gpus = [info for info in weft.list_devices() if info.kind not in ("cpu", "software_gpu")]
    return [info.id for info in gpus if info.backend == gpus[0].backend] or ["cpu"]


def cluster_devices(chosen: list[str] | None) -> list[tuple[NodeAffinitySchedulingStrategy, str]]:
    places = []
    for node in ray.nodes():
        if node["Alive"]:
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            devices = chosen or ray.get(own_devices.options(scheduling_strategy=there).remote())
            places += [(there, device) for device in devices]
    return places


def embed(
    model: weft.Embedder, corpus: ray.data.Dataset, devices: list[str] | None, batch_size: int
) -> ray.data.Dataset:
    pickled_model = ray.put(pickle.dumps(model))
    places = cluster_devices(devices)
    count = corpus.count()
    places = places[: max(count, 1)]
    cuts = [count * part // len(places) for part in range(1, len(places))]
    shares = corpus.split_at_indices(cuts) if cuts else [corpus]
    first, *others = (
        share.map_batches(
            Embed,
            fn_constructor_args=(pickled_model, device),
            compute=ray.data.ActorPoolStrategy(size=1),
            batch_size=batch_size,
            scheduling_strategy=there,
            num_cpus=0,  # It is placed by its device.
        )
        for share, (there, device) in zip(shares, places, strict=True)
    )
    return first.union(*others) if others else first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a folder or a Hugging Face name")
    parser.add_argument("corpus", help="a text file, or a folder of them")
    parser.add_argument("output", help="a folder for the Parquet files")
    parser.add_argument(
        "--device", action="append", help="use this one on each machine; repeatable"
    )
    parser.add_argument("--batch-size", type=int, default=256, help="texts in one call of an actor")
    arguments = parser.parse_args()

    ray.init(ignore_reinit_error=True)  # Joins a running cluster, or starts a local one.
    model = weft.Embedder.from_pretrained(arguments.model, device="cpu")
    corpus = ray.data.read_text(arguments.corpus).materialize()
    embed(model, corpus, arguments.device, arguments.batch_size).write_parquet(arguments.output)


if __name__ == "__main__":
    main()
