// Streaming text generation.

import type { Generation } from "../../../dist/index.js";
import { Activity } from "../activity.js";
import type { Job, Panel } from "../protocol.js";
import {
  element,
  empty,
  field,
  figures,
  formatNumber,
  formatTime,
  heading,
  modelPicker,
  note,
  row,
} from "../ui.js";

interface Order {
  model: string;
  prompt: string;
  maxTokens: number;
  temperature: number;
}

interface Draft {
  /** Whether the text answers the prompt, or else continues it. */
  isReply: boolean;
  text: string;
  tokens: number;
  tokensPerSecond: number;
  firstTokenMilliseconds: number;
}

async function generateText(
  job: Job<Draft>,
  { model: name, prompt, ...options }: Order,
): Promise<Generation> {
  const model = await job.load(job.weft.LanguageModel, name);
  const isReply = model.info.canChat;
  const sampling = { ...options, topK: options.temperature > 0 ? 40 : 0, signal: job.signal };
  const stream = isReply ? model.chat(prompt, sampling) : model.generate(prompt, sampling);
  const started = performance.now();
  let firstTokenMilliseconds: number | undefined;
  let text = "";
  for await (const piece of stream) {
    text += piece;
    firstTokenMilliseconds ??= performance.now() - started;
    const { tokens = [], decodeTokensPerSecond = 0 } = stream.result ?? {};
    job.send({
      isReply,
      text,
      tokens: tokens.length,
      tokensPerSecond: decodeTokensPerSecond,
      firstTokenMilliseconds,
    });
  }
  return stream.finish();
}

const endings: Record<string, string> = {
  eos: "The model ended its text.",
  max_tokens: "It reached the token limit.",
  context_full: "The model's context is full.",
};

function draftFigures({ tokens, tokensPerSecond, firstTokenMilliseconds }: Draft): HTMLElement {
  return figures({
    "tokens/s": tokensPerSecond > 0 ? formatNumber(tokensPerSecond) : "–",
    tokens: String(tokens),
    "to first token": formatTime(firstTokenMilliseconds),
  });
}

function mount(controls: HTMLFormElement, results: HTMLElement): undefined {
  const picker = modelPicker({
    "HuggingFaceTB/SmolLM2-135M-Instruct": "SmolLM2 135M chat · 269 MB",
    "distilbert/distilgpt2": "DistilGPT-2 · 353 MB",
    "openai-community/gpt2": "GPT-2 · 548 MB",
  });
  const prompt = element("textarea", {
    rows: 4,
    required: true,
    value: "Write a short story about a lighthouse keeper who befriends a whale.",
  });
  const maxTokens = element("input", {
    type: "number",
    min: "1",
    max: "4096",
    value: "128",
    required: true,
  });
  const temperature = element("input", {
    type: "number",
    min: "0",
    max: "2",
    step: "0.1",
    value: "0.7",
    required: true,
  });
  controls.append(
    heading("Generate text", "A chat model answers your prompt. Any other continues it."),
    ...picker.fields,
    field("Prompt", prompt),
    row(field("Token limit", maxTokens), field("Temperature", temperature)),
  );
  results.append(
    empty("The text appears here as it is written. The first run downloads the model."),
  );

  const activity = new Activity(controls, "Generate", async () => {
    const order = {
      model: picker.name(),
      prompt: prompt.value,
      maxTokens: maxTokens.valueAsNumber,
      temperature: temperature.valueAsNumber,
    };
    const [given, written] = [
      element("span", { className: "given" }),
      element("span", { className: "written" }),
    ];
    const output = element(
      "div",
      {
        className: "text",
        role: "region",
        ariaLabel: "Generated text",
        ariaBusy: "true",
        tabIndex: 0,
        dir: "auto",
      },
      given,
      written,
    );
    const measures = element("div");
    const result = await activity.run(generateText, order, (draft) => {
      if (!output.isConnected) {
        results.replaceChildren(output, measures);
        results.scrollIntoView({ block: "nearest" });
      }
      const followsEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 8;
      given.textContent = draft.isReply ? "" : order.prompt;
      written.textContent = draft.text;
      if (followsEnd) output.scrollTop = output.scrollHeight;
      measures.replaceChildren(draftFigures(draft));
      activity.showStep(
        "Writing…",
        `${draft.tokens} of ${order.maxTokens} tokens`,
        draft.tokens / order.maxTokens,
      );
    });
    output.ariaBusy = "false";
    if (result && !output.isConnected)
      results.replaceChildren(empty("The model wrote nothing. Try another prompt."));
    if (output.isConnected)
      results.append(note(endings[result?.finishReason ?? ""] ?? "It was stopped early."));
    if (result) activity.announce(result.text);
  });
}

export const generatePanel: Panel = {
  id: "generate",
  title: "Generate",
  tasks: [generateText],
  mount,
};
