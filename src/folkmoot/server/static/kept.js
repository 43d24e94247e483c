// What must outlast a reload and is too large for sessionStorage: a draft's files, and discussions with no verdict.

const STORE = "kept";
const KEPT_MS = 7 * 24 * 3600 * 1000; // a tab that is closed cannot clear up after itself

const opened = new Promise((resolve, reject) => {
  const request = indexedDB.open("folkmoot");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE).createIndex("at", "at");
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

/** A browser that refuses storage still gets a page that works, until it is reloaded. */
async function use(act) {
  try {
    const transaction = (await opened).transaction(STORE, "readwrite");
    const request = act(transaction.objectStore(STORE));
    await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    return request.result;
  } catch (error) {
    console.warn(error);
  }
}

export const keep = (name, value) => use((store) => store.put({ value, at: Date.now() }, name));
export const recall = async (name) => (await use((store) => store.get(name)))?.value;
export const forget = (name) => use((store) => store.delete(name));

export async function forgetWhere(holds) {
  for (const name of (await use((store) => store.getAllKeys())) ?? []) {
    if (holds(name, await recall(name))) await forget(name);
  }
}

use((store) => store.index("at").getAllKeys(IDBKeyRange.upperBound(Date.now() - KEPT_MS))).then((stale) =>
  stale?.forEach(forget),
);
