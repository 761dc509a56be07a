import { type Handle, native } from "../bridge.js";
import { ValueError } from "../errors.js";
import { checkOptions, type OptionTypes, pickOptions } from "../options.js";
import {
  LoadedModel,
  loadModel,
  type LoadOptions,
  optionTypesFor,
  type WeightType,
  withModel,
} from "./loading.js";
import type { ModelSource } from "./sources.js";
import { type Sampling, type Started, TextStream } from "./text-stream.js";

export interface GenerateOptions {
  /** 256 by default. */
  maxTokens?: number | undefined;
  /** 0 takes the likeliest token. Without a temperature, the model's own settings fill the gaps. */
  temperature?: number | undefined;
  topK?: number | undefined;
  topP?: number | undefined;
  repetitionPenalty?: number | undefined;
  seed?: number | undefined;
  /** The text ends just before the first of these to appear. */
  stop?: string | readonly string[] | undefined;
  ignoreEos?: boolean | undefined;
  /** Aborting it stops the work, and the stream rejects with its reason. */
  signal?: AbortSignal | undefined;
}

export interface ChatOptions extends GenerateOptions {
  /** Comes before the messages. Without one, the model's template may supply its own. */
  system?: string | undefined;
  /** For the template, such as `{enable_thinking: false}`. */
  variables?: Record<string, unknown> | undefined;
}

export interface Message {
  /** "system", "user" or "assistant". */
  role: string;
  content: string;
}

export interface LanguageModelInfo {
  /** The config's `model_type`. */
  architecture: string;
  dtype: WeightType;
  quantization: "int8" | "int4" | null;
  weightBytes: number;
  vocabSize: number;
  contextLength: number;
  /** What generation_config.json recommends. */
  sampling: Sampling;
  /** Whether it has a chat template. */
  canChat: boolean;
}

/** A text, or its ids. */
export type Prompt = string | ArrayLike<number>;
/** The user's one message, or a conversation that ends with one. */
export type Conversation = string | readonly Message[];

const generateOptionTypes: OptionTypes<GenerateOptions> = {
  maxTokens: "integer",
  temperature: "number",
  topK: "integer",
  topP: "number",
  repetitionPenalty: "number",
  seed: "integer",
  stop: "any",
  ignoreEos: "boolean",
  signal: "object",
};
const chatOptionTypes: OptionTypes<ChatOptions> = {
  ...generateOptionTypes,
  system: "string",
  variables: "object",
};

/** Checks the values, so that a fault is found before a model is downloaded. */
function nativeOptions(options: GenerateOptions): object {
  const converted = {
    ...pickOptions(options, generateOptionTypes),
    signal: null,
    stop: [options.stop ?? []].flat(),
  };
  native("generation.check", converted);
  return converted;
}

/** What is neither a text nor a list becomes one that `checkedPrompt` refuses. */
function copyOfPrompt(prompt: Prompt): string | number[] {
  if (typeof prompt === "string") return prompt;
  return Array.isArray(prompt) || ArrayBuffer.isView(prompt) ? Array.from<number>(prompt) : [NaN];
}

function checkedPrompt(prompt: string | number[]): string | number[] {
  if (typeof prompt === "string" || prompt.every(Number.isInteger)) return prompt;
  throw new ValueError(
    "generate: the prompt must be a text or a list of token ids. For messages, use chat.",
  );
}

function splitConversation(
  conversation: Conversation,
  system?: string,
): [history: Message[], message: string] {
  const given: unknown =
    typeof conversation === "string" ? [{ role: "user", content: conversation }] : conversation;
  const isMessage = (item?: Partial<Message>): boolean =>
    typeof item?.role === "string" && typeof item.content === "string";
  if (!Array.isArray(given) || !given.every(isMessage)) {
    throw new ValueError(
      "chat: give a text, or a list of messages that each have a role and a text as content.",
    );
  }
  const history = (given as Message[]).map(({ role, content }) => ({ role, content }));
  const last = history.pop();
  if (last?.role !== "user")
    throw new ValueError('chat: the last message must have the role "user".');
  if (system !== undefined) history.unshift({ role: "system", content: system });
  return [history, last.content];
}

/** A causal language model on the device. Several generations may run at once. */
export class LanguageModel extends LoadedModel {
  readonly info: LanguageModelInfo;
  /** The last chat, whose keys and values the next turn reuses. */
  private idleChat: { chat: Handle; variables: string } | undefined;
  private isDisposed = false;

  private constructor(handle: Handle) {
    super(handle);
    this.info = native("language.info", handle);
  }

  static async fromPretrained(
    source: ModelSource,
    options: LoadOptions = {},
  ): Promise<LanguageModel> {
    return new LanguageModel(await loadModel("language.read", source, options));
  }

  /** Continues a text. */
  generate(prompt: Prompt, options: GenerateOptions = {}): TextStream {
    return generate(this, prompt, options);
  }

  /** The assistant's reply, in the model's own chat template. */
  chat(conversation: Conversation, options: ChatOptions = {}): TextStream {
    return chat(this, conversation, options);
  }

  override dispose(): void {
    this.isDisposed = true;
    this.keepChat(undefined);
    super.dispose();
  }

  /** @internal */
  startText(prompt: string | number[], options: object): Started {
    return { generation: native("language.generate", this.handle, prompt, options) };
  }

  /** @internal */
  startReply(history: Message[], message: string, variables: string, options: object): Started {
    const idle = this.idleChat?.variables === variables ? this.idleChat : undefined;
    if (idle) this.idleChat = undefined;
    const held = idle ?? { chat: native<Handle>("chat.open", this.handle, variables), variables };
    const release = (isSound: boolean): void => {
      if (isSound && !this.isDisposed) this.keepChat(held);
      else held.chat.dispose();
    };
    try {
      return { generation: native("chat.reply", held.chat, history, message, options), release };
    } catch (error) {
      release(true);
      throw error;
    }
  }

  private keepChat(held: typeof this.idleChat): void {
    this.idleChat?.chat.dispose();
    this.idleChat = held;
  }
}

/** Continues a text. A model that is not loaded yet is loaded for this call alone. */
export function generate(
  model: LanguageModel | ModelSource,
  prompt: Prompt,
  options: GenerateOptions & LoadOptions = {},
): TextStream {
  // The stream starts later, and the caller may change the list meanwhile.
  const copy = copyOfPrompt(prompt);
  return new TextStream(() => {
    checkOptions("generate", options, optionTypesFor(model, generateOptionTypes));
    const [ids, settings] = [checkedPrompt(copy), nativeOptions(options)];
    return withModel(LanguageModel, model, options, (loaded) => loaded.startText(ids, settings));
  }, options.signal);
}

/** The assistant's reply. A model that is not loaded yet is loaded for this call alone. */
export function chat(
  model: LanguageModel | ModelSource,
  conversation: Conversation,
  options: ChatOptions & LoadOptions = {},
): TextStream {
  // A page may well add the reply to its list before it reads the first piece.
  const messages = Array.isArray(conversation) ? [...(conversation as Message[])] : conversation;
  return new TextStream(() => {
    checkOptions("chat", options, optionTypesFor(model, chatOptionTypes));
    const [history, message] = splitConversation(messages, options.system);
    const [variables, settings] = [JSON.stringify(options.variables ?? {}), nativeOptions(options)];
    return withModel(LanguageModel, model, options, (loaded) =>
      loaded.startReply(history, message, variables, settings),
    );
  }, options.signal);
}
