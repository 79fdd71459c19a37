// Talking to the server.

export class Refusal extends Error {}

// This header shows the server that a request is the page's own, whatever a proxy makes of the others.
const OWN = { "X-Fewlabel": "1" };

export const uniqueId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

// With `patience`, in milliseconds, a server that is frozen counts as one that is away.
export async function request(path, { patience, headers, read = (response) => response.json(), ...options } = {}) {
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers: { ...OWN, ...headers }, signal: patience && AbortSignal.timeout(patience) });
    body = await (response.ok ? read(response) : response.json());
  } catch (error) {
    const isAway = !response || response.status > 501; // A proxy answers for a server that is gone.
    throw new Error(error.name === "TimeoutError" ? "The server does not answer." : isAway ? "The server cannot be reached." : "The server could not do that.");
  }
  if (response.ok) return body;
  // Only a refusal is final. Anything else may work on another try.
  throw response.status === 400 ? new Refusal(body.error) : new Error(body.error);
}

export const get = (path, query = {}, options = {}) => request(`${path}?${new URLSearchParams(query)}`, options);

export const post = (path, body, options = {}) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options });
