/** What a model can be loaded from: a Hugging Face name, a URL, or files. */

import { IoError, ValueError } from "../errors.js";
import { openCache, removeCached } from "./cache.js";
import { type Address, type DownloadOptions, Downloads } from "./download.js";
import type { Origin } from "./files.js";

/**
 * A Hugging Face name; the URL of a folder, which as a string has a scheme or starts with "/", "./"
 * or "../"; or the folder's files, as a file input or a drop gives them.
 */
export type ModelSource = string | URL | File | Iterable<File>;

export interface HubOptions {
  /** A branch, tag or commit. "main" by default. */
  revision?: string | undefined;
  /** For a gated or private model. Only `endpoint` gets it. */
  token?: string | undefined;
  /** A mirror of the hub. */
  endpoint?: string | URL | undefined;
}

type SourceOptions = HubOptions & Omit<DownloadOptions, "caches"> & { cache?: boolean | undefined };

const namePattern = /^\w([\w.-]*\w)?(\/\w([\w.-]*\w)?)?$/;
const urlPattern = /^([a-z][a-z\d+.-]*:|\.{0,2}\/)/i;

const isName = (source: unknown): source is string =>
  typeof source === "string" && !urlPattern.test(source);
const encodePath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

export function toUrl(address: string | URL): URL {
  try {
    return new URL(address, (globalThis.location as Location | undefined)?.href);
  } catch {
    throw new ValueError(
      `"${String(address)}" is not a whole URL. Outside a page, give one with a host, or File objects.`,
    );
  }
}

function folderUrl(address: string | URL): URL {
  const url = toUrl(address);
  if (!url.pathname.endsWith("/")) url.pathname += "/";
  return url;
}

function hubUrl(endpoint: string | URL = "https://huggingface.co"): URL {
  const url = folderUrl(endpoint);
  // The address is not quoted, since these parts hold secrets.
  if (url.href !== url.origin + url.pathname)
    throw new ValueError("The endpoint must be an HTTP address with no password or query.");
  return url;
}

/** `fetch` would quote a bad token in its error. */
function authorization(token = ""): Record<string, string> {
  token = token.trim();
  if (/[^!-~]/.test(token))
    throw new ValueError("The token has a space, a line break or a character outside ASCII.");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

function hubAddress(model: string, { revision = "main", token, endpoint }: HubOptions): Address {
  if (!namePattern.test(model)) {
    throw new ValueError(
      `"${model}" is not a Hugging Face name like "openai-community/gpt2". A relative URL starts with "./".`,
    );
  }
  // Escaping leaves "." and ".." as they are, and a URL follows them.
  if (/^\.{0,2}$/.test(revision))
    throw new ValueError(`"${revision}" is not a branch, tag or commit.`);
  const hub = hubUrl(endpoint);
  return {
    label: model,
    urlOf: (name, commit = revision) =>
      `${hub.href}${model}/resolve/${encodeURIComponent(commit)}/${encodePath(name)}`,
    headers: authorization(token),
    meansAbsent(status, isFirst) {
      if (status === 401 || status === 403) {
        throw new IoError(
          `Model "${model}" does not exist at ${hub.host}, or is private or gated (${String(status)}). ` +
            "Check its name, or give a token that may read it.",
        );
      }
      if (status === 404 && isFirst) {
        throw new IoError(
          `Model "${model}" was not found at ${hub.host}, at revision "${revision}". Check both.`,
        );
      }
      return status === 404;
    },
  };
}

function folderAddress(folder: URL): Address {
  return {
    label: folder.href,
    urlOf: (name) => new URL(`./${encodePath(name)}${folder.search}`, folder).href,
    // Object stores answer 403 for a file that they lack.
    meansAbsent: (status, isFirst) => status === 404 || (status === 403 && !isFirst),
  };
}

/** A picked folder's files have paths that start with its name. */
function givenFiles(files: File[]): Origin {
  const byName = new Map<string, File>();
  for (const file of files) {
    const name = file.webkitRelativePath
      ? file.webkitRelativePath.replace(/^[^/]*\//, "")
      : file.name;
    if (byName.has(name)) {
      throw new ValueError(
        `Two of the files are named "${name}". Name one in a subfolder by its path, like "1_Pooling/config.json".`,
      );
    }
    byName.set(name, file);
  }
  return {
    label: "The list of files",
    source: (name) => name,
    fetch: (name) => Promise.resolve(byName.get(name) ?? null),
  };
}

function refuseHubOptions(options: HubOptions): void {
  const given = (["revision", "token", "endpoint"] as const).find(
    (name) => options[name] !== undefined,
  );
  if (given)
    throw new ValueError(`The option ${given} is for a Hugging Face name, not for a URL or files.`);
}

async function downloads(address: Address, options: SourceOptions): Promise<Origin> {
  const isCacheable = options.cache !== false && /^https?:/.test(address.urlOf(""));
  return new Downloads(address, { ...options, caches: isCacheable && (await openCache()) });
}

/** The files of a model's folder. */
export async function openFolder(source: ModelSource, options: SourceOptions): Promise<Origin> {
  if (isName(source)) return downloads(hubAddress(source, options), options);
  refuseHubOptions(options);
  if (typeof source === "string" || source instanceof URL) {
    return downloads(folderAddress(folderUrl(source)), options);
  }
  const files: unknown[] =
    Symbol.iterator in Object(source) ? [...(source as Iterable<File>)] : [source];
  if (!files.every((file) => file instanceof File)) {
    throw new ValueError("A model is loaded from a Hugging Face name, a URL, or File objects.");
  }
  return givenFiles(files);
}

/** One file, and the name under which the origin has it. */
export async function openFile(
  source: string | URL | Blob,
  options: SourceOptions,
): Promise<[Origin, string]> {
  if (source instanceof Blob) {
    const label = source instanceof File ? source.name : "The blob";
    return [{ label, source: () => label, fetch: () => Promise.resolve(source) }, "file"];
  }
  const { href, pathname } = toUrl(source);
  const meansAbsent = (status: number): boolean => {
    if (status === 404) throw new IoError(`${href} was not found. Check the address.`);
    return false;
  };
  const name =
    pathname
      .split("/")
      .at(-1)
      ?.replace(/[^\w.-]|^\.*$/g, "_") ?? "file";
  return [await downloads({ label: href, urlOf: () => href, meansAbsent }, options), name];
}

/** Removes one model's files from the cache, or those of all models. Loaded models keep working. */
export async function clearCache(model?: string | URL): Promise<void> {
  if (model === undefined || isName(model)) return removeCached(model);
  await removeCached(toUrl(model).href);
  await removeCached(folderUrl(model).href);
}
