// Calls to the admin API. The token is kept for this tab only.

const PATIENCE_MS = 15_000;

export class Problem extends Error {
  /** @param {number} status 0 if no answer came @param {{detail: string, line?: number, message?: string}} body */
  constructor(status, body) {
    super(body.message ?? body.detail);
    this.status = status;
    this.line = body.line;
  }

  /** @param {unknown} error */
  static from(error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}

/** @param {string} token */
export const useToken = token => sessionStorage.setItem('weir-token', token);
export const hasToken = () => sessionStorage.getItem('weir-token') !== null;

/**
 * Posts if there is a body. Throws Problem.
 * @param {string} path @param {Record<string, string> | string[][]} query @param {string} [body]
 * @returns {Promise<any>}
 */
export async function call(path, query = {}, body = undefined) {
  const headers = {Authorization: `Bearer ${sessionStorage.getItem('weir-token') ?? ''}`};
  const method = body === undefined ? 'GET' : 'POST';
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  try {
    const url = `api/${path}?${new URLSearchParams(query)}`;
    const response = await fetch(url, {method, headers, body, signal: patience.signal});
    const json = await response.json();
    if (!response.ok) throw new Problem(response.status, json);
    return json;
  } catch (error) {
    throw error instanceof Problem ? error : new Problem(0, {detail: 'The server did not answer.'});
  } finally {
    clearTimeout(timer);
  }
}
