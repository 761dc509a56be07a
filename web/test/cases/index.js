// The cases that must pass on every device, in a page, a worker and Node.

import arrays from "./arrays.js";
import { weft } from "./check.js";
import gradients from "./gradients.js";
import hard from "./hard.js";
import kernels from "./kernels.js";
import layers from "./layers.js";
import training from "./training.js";

export const cases = { ...arrays, ...layers, ...kernels, ...gradients, ...training, ...hard };

/** The hard cases are about the limits that every GPU has. */
export const start = () => weft.init({ limits: "portable" });
