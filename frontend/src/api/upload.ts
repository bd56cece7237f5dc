import { authorization } from "./access";
import { ApiError, UNREACHABLE } from "./client";
import type { components } from "./schema";

type Accepted = components["schemas"]["Accepted"];

/** Sends files as a new incident, or to an existing one. fetch cannot report an upload's progress. */
export function upload(
  files: File[],
  incident: string | null,
  onProgress: (share: number) => void,
  signal: AbortSignal,
) {
  const form = new FormData();
  for (const file of files) form.append("files", file, file.name);
  return new Promise<Accepted>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", incident ? `/api/v1/incidents/${incident}/files` : "/api/v1/incidents");
    request.responseType = "json";
    const header = authorization();
    if (header) request.setRequestHeader("Authorization", header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () =>
      request.status === 202 ? resolve(request.response) : reject(new ApiError(request.status, request.response));
    request.onerror = () => reject(new Error(`The upload broke off. ${UNREACHABLE}`));
    request.onabort = () => reject(new Error("The upload was cancelled."));
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
