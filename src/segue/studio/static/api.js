// HTTP client for the studio's API. An error response becomes an Error with the server's message.

const CONNECTION_ERROR = "The studio is not running. Start it again with: segue studio";

async function sendRequest(method, path, body, signal) {
  const content = body === undefined ? {} : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, { method, signal, ...content }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(CONNECTION_ERROR);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The request failed with status ${response.status}. See the studio's terminal.`);
}

export const fetchJson = async (...request) => (await sendRequest(...request)).json();

export const fetchBytes = async (path, signal) => (await sendRequest("GET", path, undefined, signal)).arrayBuffer();

// Repeats a POST while the server answers 202 with the task's progress, and returns the result.
export async function pollUntilDone(path, body, { signal, onProgress } = {}) {
  for (;;) {
    const response = await sendRequest("POST", path, body, signal);
    if (response.status !== 202) return response.json();
    const progress = await response.json();
    onProgress?.(progress);
  }
}

export async function uploadFile(file, onProgress) {
  const name = encodeURIComponent(file.name.toWellFormed());
  await fetchJson("GET", `upload-check?name=${name}&size=${file.size}`);
  // Unlike fetch, XMLHttpRequest reports upload progress.
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.upload.onprogress = ({ loaded, total }) => onProgress({ stage: "Copying", done: loaded, total });
  request.open("POST", `api/assets?name=${name}`);
  await new Promise((resolve) => { request.onloadend = resolve; request.send(file); });
  if (request.status !== 200) throw new Error(request.response?.error ?? `${file.name} could not be read. Choose a regular file.`);
  return request.response;
}

// Returns a function that creates a signal for a new request and aborts the previous request's.
export function createSignalFactory(parentSignal) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([controller.signal, parentSignal]);
  };
}

// Identifies this tab, so that the server can cancel a preview that a newer request supersedes.
export const CLIENT_ID = crypto.randomUUID();
