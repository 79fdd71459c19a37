// Talking to the server.

export class Refusal extends Error {}

export const uniqueId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

async function request(path, options) {
  let response, body;
  try {
    response = await fetch(`api/${path}`, options);
    body = await response.json();
  } catch {
    throw new Error(response ? "The server could not do that." : "The server cannot be reached.");
  }
  if (response.ok) return body;
  // Only a refusal is final. Anything else may work on another try.
  throw response.status === 400 ? new Refusal(body.error) : new Error(body.error);
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body, keepalive = false) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), keepalive });
