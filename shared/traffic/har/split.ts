const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\{}[]');
const LIST_DEPTH = 3;
const KEY_BYTES = 200;

/** Cuts the objects of `log.entries` out of a stream of JSON. It only finds their ends: `JSON.parse` judges the text. */
export class EntrySplitter {
  /** The JSON around the entries so far, with a 0 in the place of each. Each character is one byte. */
  outline = '';
  /** The bytes so far of the entry that has begun, if one has. */
  pending: number | undefined;
  #pieces: Buffer[] = [];
  #recent = '';
  #depth = 0;
  #inString = false;
  #escaped = false;
  #inList = false;

  /** The chunk must stay as it is afterwards. */
  *read(chunk: Buffer): Generator<Buffer> {
    let from = 0;
    // Joined once a chunk, since a string that grew by an entry at a time would hold far more than its length.
    const around: string[] = [];
    for (let at = 0; at < chunk.length; at++) {
      if (this.#inString) {
        at = this.#stringEnd(chunk, at);
        continue;
      }
      const byte = chunk[at];
      if (byte === QUOTE) this.#inString = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        if (++this.#depth > LIST_DEPTH + 1 || this.pending !== undefined) continue;
        if (this.#depth > LIST_DEPTH && !this.#inList) continue;
        around.push(chunk.toString('latin1', from, at));
        from = at;
        if (this.#depth > LIST_DEPTH) this.pending = 0;
        else {
          this.#outlineWith(around.splice(0));
          this.#inList = byte === OPEN_LIST && /"entries"\s*:\s*$/.test(this.#recent);
        }
      } else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && --this.#depth === LIST_DEPTH && this.#inList) {
        const last = chunk.subarray(from, at + 1);
        const entry = this.#pieces.length === 0 ? last : Buffer.concat([...this.#pieces, last]);
        [this.#pieces, this.pending, from] = [[], undefined, at + 1];
        around.push('0');
        yield entry;
      }
    }
    if (this.pending === undefined) around.push(chunk.toString('latin1', from));
    else {
      this.#pieces.push(chunk.subarray(from));
      this.pending += chunk.length - from;
    }
    this.#outlineWith(around);
  }

  #outlineWith(pieces: string[]): void {
    const text = pieces.join('');
    this.outline += text;
    this.#recent = (this.#recent + text).slice(-KEY_BYTES);
  }

  /** Where the string's closing quote is, or the end of the chunk. */
  #stringEnd(chunk: Buffer, start: number): number {
    let at = this.#escaped ? start + 1 : start;
    for (; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === BACKSLASH) at++;
      else if (byte === QUOTE) break;
    }
    this.#inString = at >= chunk.length;
    this.#escaped = at > chunk.length;
    return at;
  }
}
