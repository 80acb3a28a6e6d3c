// Requests to the explorer's server.

// The printed address carries the access token. Local storage keeps it for bookmarks: unlike a
// cookie, it is never sent to servers on other ports of this machine.
const providedToken = new URLSearchParams(location.search).get("token");
if (providedToken) {
  localStorage.setItem("token", providedToken);
  history.replaceState(null, "", location.pathname + location.hash);
}

export class ApiError extends Error {
  constructor({ error, corrections = [] }) {
    super(error);
    this.corrections = corrections;
  }
}

export async function callApi(route, fields = {}) {
  let response, body;
  try {
    response = await fetch(`api/${route}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Authorization: `Bearer ${localStorage.getItem("token")}`,
      },
      body: JSON.stringify(fields),
    });
    body = await response.json();
  } catch {
    throw new ApiError({ error: "The server did not respond. See the terminal that runs permutext explore." });
  }
  if (!response.ok) throw new ApiError(body);
  return body;
}
