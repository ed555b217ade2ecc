// Requests from the tool pages. Every failure comes back as a Refused, with sentences for staff.

export class Refused extends Error {
  constructor(problems) {
    super(problems.map((problem) => problem.text).join(" "));
    this.problems = problems;
  }
}

const SIGNED_OUT =
  "You are signed out, or may no longer change tools. Sign in again in another tab, then try again here.";
const BY_STATUS = {
  0: SIGNED_OUT, // A redirect, which can only be to the sign-in page.
  403: SIGNED_OUT,
  404: "This tool has been deleted, or you have switched to another workspace.",
  413: "This is larger than the 20 MB that the page can send.",
};

export async function post(url, body = {}) {
  // From the cookie, since signing in again replaces the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
  const response = await fetch(url, {
    method: "POST",
    redirect: "manual",
    headers: { "Content-Type": "application/json", "X-CSRFToken": token },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Refused([{ text: "Konektor did not answer. Check your connection and try again." }]);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const text = BY_STATUS[response.status] ?? "Konektor could not do this. Try again in a moment.";
  throw new Refused(answer?.problems ?? [{ text }]);
}
