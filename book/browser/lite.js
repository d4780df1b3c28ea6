// @ts-check
// The notebooks that a reader has saved in the book's JupyterLite, which keeps them in IndexedDB.
import { ROOT } from "./storage.js";

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Gives nothing if no notebook of this name was saved.
 * @param {string} name
 */
export async function savedInLite(name) {
  const wanted = `JupyterLite Storage - ${new URL("lite/", ROOT).pathname}`;
  // Opening a database makes it, and JupyterLite must do that itself.
  if (!(await indexedDB.databases()).some((each) => each.name === wanted)) return undefined;
  const database = await resultOf(indexedDB.open(wanted));
  try {
    if (!database.objectStoreNames.contains("files")) return undefined;
    const file = await resultOf(database.transaction("files").objectStore("files").get(name));
    return file?.content?.cells ? file.content : undefined;
  } finally {
    database.close();
  }
}
