// Which modules a trace has looked at, so that a change to one of them has it traced again.
// C++ does the same for what it holds, but does not see JavaScript's properties being read.

export interface Revised {
  revision: number;
}

/** The revision that each had when it was first read. */
export type Reads = Map<Revised, number>;

/** Of the compiled functions that are being called, outermost first. */
const recordings: Reads[] = [];

export const isTracing = (): boolean => recordings.length > 0;

export function tieToTraces(source: Revised): void {
  for (const reads of recordings) if (!reads.has(source)) reads.set(source, source.revision);
}

export function areCurrent(reads: Reads): boolean {
  for (const [source, revision] of reads) if (source.revision !== revision) return false;
  return true;
}

/** Adds what `work` reads to `reads`. An enclosing trace depends on the earlier ones too. */
export function recording<Result>(reads: Reads, work: () => Result): Result {
  for (const source of reads.keys()) tieToTraces(source);
  recordings.push(reads);
  try {
    return work();
  } finally {
    recordings.pop();
  }
}
