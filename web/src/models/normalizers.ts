/** The normalizers that `@huggingface/tokenizers` only approximates, as transformers runs them. */

interface Settings {
  type?: string;
  clean_text?: boolean;
  handle_chinese_chars?: boolean;
  strip_accents?: boolean | null;
  lowercase?: boolean;
  precompiled_charsmap?: string;
}

/** One of the library's. */
export interface Normalizer {
  config: Settings;
  normalizers?: (Normalizer | null)[];
  normalize: (text: string) => string;
}

const unseen = /(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu;
const ideographs =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** Each character on its own: a final sigma is not special. */
const lowerCase = (text: string): string => text.replaceAll("Σ", "σ").toLowerCase();

function bert(text: string, settings: Settings): string {
  const { clean_text = true, handle_chinese_chars = true, lowercase = true } = settings;
  if (clean_text) text = text.replace(unseen, "").replace(/\p{White_Space}/gu, " ");
  if (handle_chinese_chars) text = text.replace(ideographs, " $& ");
  if (settings.strip_accents ?? lowercase) text = text.normalize("NFD").replace(/\p{Mn}/gu, "");
  return lowercase ? lowerCase(text) : text;
}

/** SentencePiece's table, which src/text/character_map.cpp describes. */
function characterMap(base64: string): Normalizer["normalize"] {
  const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  const trie = new Uint32Array(bytes.buffer, 4, new DataView(bytes.buffer).getUint32(0, true) / 4);
  const replacements = bytes.subarray(4 + trie.byteLength);
  const [isLeaf, hasLeaf, hasLongOffset, longestWhole] = [1 << 31, 1 << 8, 1 << 9, 5];
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];
  const unit = (node: number): number => trie[node] ?? isLeaf;
  const offset = (word: number): number => (word >>> 10) << (word & hasLongOffset ? 8 : 0);

  function find(text: string): string | undefined {
    const key = encoder.encode(text);
    let node = offset(unit(0));
    for (const byte of key.length <= longestWhole ? key : []) {
      const word = unit((node ^= byte));
      if (byte === 0 || (word & (isLeaf | 0xff)) !== byte) break;
      node ^= offset(word);
      if (!(word & hasLeaf)) continue;
      const start = unit(node) & ~isLeaf;
      return decoder.decode(replacements.subarray(start, replacements.indexOf(0, start)));
    }
    return undefined;
  }

  const graphemes = new Intl.Segmenter();
  const replace = ({ segment }: Intl.SegmentData): string =>
    find(segment) ?? Array.from(segment, (character) => find(character) ?? character).join("");
  return (text) => Array.from(graphemes.segment(text), replace).join("");
}

export function makeExact(normalizer: Normalizer | null): void {
  if (!normalizer) return;
  const { config } = normalizer;
  normalizer.normalizers?.forEach(makeExact);
  if (config.type === "Lowercase") normalizer.normalize = lowerCase;
  if (config.type === "BertNormalizer") normalizer.normalize = (text) => bert(text, config);
  if (config.precompiled_charsmap) normalizer.normalize = characterMap(config.precompiled_charsmap);
}
