// Searching pasted text by meaning.

import type { Embedder, NDArray } from "../../../dist/index.js";
import { Activity } from "../activity.js";
import type { Job, Panel } from "../protocol.js";
import { element, empty, field, formatTime, heading, modelPicker, note, ranking } from "../ui.js";

interface Search {
  model: string;
  text: string;
  query: string;
}

interface Found {
  matches: { sentence: string; similarity: number }[];
  sentences: number;
  milliseconds: number;
}

const shownMatches = 5;

const example = `The night train to Vienna leaves from platform nine.
Knead the dough until it springs back, then let it rest for an hour.
Octopuses can unscrew jars and squeeze through a gap the size of a coin.
Restart the router, and wait until its light turns green.
A cool, dark bedroom and a regular bedtime make for better rest.
The central bank held interest rates steady this quarter.
Tomato plants want six hours of sun and deep watering.
Coffee after lunch keeps many people awake at night.`;

/** The last text's vectors, so that a new query embeds only itself. */
let index: { model: Embedder; text: string; vectors: NDArray } | undefined;

function sentencesOf(text: string): string[] {
  const segments = new Intl.Segmenter(undefined, { granularity: "sentence" }).segment(text);
  return [...new Set(Array.from(segments, ({ segment }) => segment.trim()))].filter(Boolean);
}

async function searchText(job: Job, { model: name, text, query }: Search): Promise<Found> {
  const { weft, signal, onProgress } = job;
  const sentences = sentencesOf(text);
  if (sentences.length === 0) throw new Error("There is nothing to search. Paste some text first.");
  const model = await job.load(weft.Embedder, name);
  const started = performance.now();
  if (index?.model !== model || index.text !== text) {
    const vectors = await model.embed(sentences, { signal, onProgress, batchSize: 16 });
    index?.vectors.dispose();
    index = { model, text, vectors };
  }
  const { vectors } = index;
  const { normalize } = weft.nn.functional;
  using wanted = await model.embed(query, { signal });
  using cosines = weft.tidy(() => weft.matmul(normalize(vectors), normalize(wanted, { dim: 0 })));
  const similarities = await cosines.data();
  const matches = sentences
    .map((sentence, place) => ({ sentence, similarity: Number(similarities[place]) }))
    .sort((a, b) => b.similarity - a.similarity)
    .slice(0, shownMatches);
  return { matches, sentences: sentences.length, milliseconds: performance.now() - started };
}

function mount(controls: HTMLFormElement, results: HTMLElement): undefined {
  const picker = modelPicker({
    "sentence-transformers/all-MiniLM-L6-v2": "MiniLM L6 · 91 MB",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2":
      "Multilingual MiniLM L12 · 480 MB",
  });
  const text = element("textarea", { className: "long", rows: 7, required: true, value: example });
  const query = element("input", {
    type: "search",
    required: true,
    value: "I have trouble sleeping",
  });
  controls.append(
    heading("Search by meaning", "Finds the closest sentences, even with no word in common."),
    ...picker.fields,
    field("Text to search", text),
    field("Query", query),
  );
  results.append(empty("Paste any text and ask it something. The closest sentences appear here."));

  const activity = new Activity(controls, "Search", async () => {
    const found = await activity.run(searchText, {
      model: picker.name(),
      text: text.value,
      query: query.value,
    });
    if (!found) return;
    const items = found.matches.map(({ sentence, similarity }) => ({
      text: sentence,
      score: similarity.toFixed(2),
      share: similarity,
    }));
    const searched = `${found.sentences} ${found.sentences === 1 ? "sentence" : "sentences"}`;
    results.replaceChildren(
      ranking(items),
      note(
        `Searched ${searched} in ${formatTime(found.milliseconds)}. Scores are cosine similarities.`,
      ),
    );
    results.scrollIntoView({ block: "nearest" });
    activity.announce(`Best match: ${items[0]?.text ?? ""}`);
  });
}

export const searchPanel: Panel = { id: "search", title: "Search", tasks: [searchText], mount };
