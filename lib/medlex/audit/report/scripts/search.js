// This matches a query against a list, by whole words.

const SHORTEST_PREFIX = 4;
const WORD = /\d+[-–]\d+|\d+\+|[\p{L}\p{N}]+/gu;
// These name groups, so they never stand for a longer word: "black" is not the start of "blackout".
const WHOLE_WORDS = new Set(["male", "female", "woman", "women", "white", "black"]);

const singular = (word) => (word.length > 3 && /[^s]s$/.test(word) ? word.slice(0, -1) : word);

export const words = (text) => (text.toLowerCase().match(WORD) ?? []).map((word) => singular(word.replace("–", "-")));

/**
 * Returns a function from a query to the rows that have all of its words. A word that no row has whole may be
 * unfinished, and so matches the start of a word.
 */
export function searcher(rows, textOf) {
  const wordsOfText = new Map();
  const places = new Map();
  rows.forEach((row, place) => {
    const text = textOf(row);
    if (!wordsOfText.has(text)) wordsOfText.set(text, new Set(words(text)));
    for (const word of wordsOfText.get(text)) {
      if (!places.has(word)) places.set(word, []);
      places.get(word).push(place);
    }
  });

  function having(word) {
    if (places.has(word)) return new Set(places.get(word));
    if (word.length < SHORTEST_PREFIX || WHOLE_WORDS.has(word)) return new Set();
    return new Set([...places].flatMap(([other, found]) => (other.startsWith(word) ? found : [])));
  }

  return (query) => {
    const wanted = words(query).map(having);
    return rows.filter((_, place) => wanted.every((found) => found.has(place)));
  };
}
