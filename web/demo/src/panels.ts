import { classifyPanel } from "./panels/classify.js";
import { devicePanel } from "./panels/device.js";
import { generatePanel } from "./panels/generate.js";
import { searchPanel } from "./panels/search.js";
import { trainPanel } from "./panels/train.js";

export const panels = [generatePanel, classifyPanel, searchPanel, trainPanel, devicePanel];
