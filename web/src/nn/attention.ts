// The layers whose `forward` takes more than one array. A bool mask is true where a query may not
// attend, and a float mask is added to the scores.

import { native, type Handle } from "../bridge.js";
import { DTypeError } from "../errors.js";
import type { NDArray } from "../ndarray.js";
import { checkOptions, withDefaults } from "../options.js";
import { tidy } from "../tidy.js";
import { ModuleList } from "./containers.js";
import { handleOf, Layer, Module, wrap } from "./module.js";

export interface AttentionOptions {
  key_padding_mask?: NDArray;
  attn_mask?: NDArray;
  is_causal?: boolean;
  need_weights?: boolean;
  average_attn_weights?: boolean;
}

export interface BlockOptions {
  src_mask?: NDArray | undefined;
  src_key_padding_mask?: NDArray;
  is_causal?: boolean;
}

const attentionDefaults = {
  attn_mask: undefined,
  key_padding_mask: undefined,
  is_causal: false,
  need_weights: true,
  average_attn_weights: true,
};
const blockDefaults = { src_key_padding_mask: undefined, is_causal: false };

export class AttentionLayer extends Layer {
  /** The sequence attends to itself. */
  override forward(input: NDArray): NDArray;
  /** The output, and the attention weights. */
  override forward(
    query: NDArray,
    key: NDArray,
    value: NDArray,
    options?: AttentionOptions,
  ): [NDArray, NDArray | null];
  override forward(
    query: NDArray,
    key?: NDArray,
    value?: NDArray,
    options: AttentionOptions = {},
  ): unknown {
    if (key === undefined) {
      if (value === undefined && Object.keys(options).length === 0) return super.forward(query);
      throw new DTypeError("forward: give a query alone, or a query, a key and a value.");
    }
    const { attn_mask, key_padding_mask, is_causal, need_weights, average_attn_weights } =
      withDefaults("forward", options, attentionDefaults);
    const masks = [attn_mask, key_padding_mask, is_causal];
    return native(
      "layer.attend",
      handleOf(this),
      query,
      key,
      value,
      masks,
      need_weights,
      average_attn_weights,
    );
  }
}

export class TransformerBlock extends Layer {
  override forward(src: NDArray, options: BlockOptions = {}): NDArray {
    const { src_mask, src_key_padding_mask, is_causal } = withDefaults("forward", options, {
      src_mask: undefined,
      ...blockDefaults,
    });
    return native("layer.block", handleOf(this), src, [src_mask, src_key_padding_mask, is_causal]);
  }
}

/** `num_layers` copies of a block, and then `norm` if there is one. */
export class TransformerEncoder extends Module {
  declare layers: ModuleList;
  declare norm: Module | undefined;

  constructor(
    encoder_layer: TransformerBlock,
    num_layers: number,
    options: { norm?: Module } = {},
  ) {
    super();
    if (options instanceof Module) {
      throw new DTypeError("TransformerEncoder: give the last layer by its name, as {norm}.");
    }
    checkOptions("TransformerEncoder", options, { norm: "object" });
    if (
      !(encoder_layer instanceof TransformerBlock) ||
      !Number.isInteger(num_layers) ||
      num_layers < 0
    ) {
      throw new DTypeError(
        "TransformerEncoder: give a TransformerEncoderLayer, and how many copies of it.",
      );
    }
    const copy = () =>
      wrap(native<Handle>("layer.clone", handleOf(encoder_layer)), "TransformerEncoderLayer");
    this.layers = new ModuleList(Array.from({ length: num_layers }, copy));
    this.norm = options.norm;
  }

  override forward(
    src: NDArray,
    options: Omit<BlockOptions, "src_mask"> & { mask?: NDArray } = {},
  ): NDArray {
    const { mask, ...others } = withDefaults<typeof options>("forward", options, {
      mask: undefined,
      ...blockDefaults,
    });
    return tidy(() => {
      const blocks = this.layers.children() as TransformerBlock[];
      const output = blocks.reduce(
        (x, block) => block.forward(x, { ...others, src_mask: mask }),
        src,
      );
      return this.norm ? (this.norm.forward(output) as NDArray) : output;
    });
  }
}
