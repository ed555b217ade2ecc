// Sends a form without leaving its page. Every failure is an Error with a sentence for staff.

const SIGNED_OUT = "You are signed out, or may no longer do this. Sign in again in another tab, then try again here.";
const BY_STATUS = {
  0: SIGNED_OUT, // A redirect, which can only be to the sign-in page.
  403: SIGNED_OUT,
  404: "That has been deleted, or you have switched to another workspace.",
  413: "This is too large to send.",
};

export async function send(url, form, more = {}) {
  const body = new FormData(form);
  for (const [name, value] of Object.entries(more)) body.set(name, value);
  const response = await fetch(url, { method: "POST", redirect: "manual", body: withToken(body) }).catch(() => {
    throw new Error("That could not be sent. Check your connection, and choose any file again.");
  });
  if (response.ok) return response;
  throw new Error(BY_STATUS[response.status] ?? "Konektor could not do this. Try again in a moment.");
}

// From the cookie, since signing in again replaces the token.
function withToken(body) {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1];
  if (token) body.set("csrfmiddlewaretoken", token);
  return body;
}

export function say(place, text, tone) {
  place.replaceChildren(Object.assign(document.createElement("p"), { className: `k-note ${tone}`, textContent: text }));
}
