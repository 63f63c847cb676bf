// Keeps a page current. It holds still while somebody uses it, or while it shows a form's answer.
const isInUse = () => document.querySelector("main :focus-visible, main details[open], [aria-busy], .outcome:not(:empty)") || String(getSelection());

async function refresh() {
  try {
    if (document.hidden || isInUse()) return;
    const response = await fetch(location.href, { headers: { accept: "text/html" } });
    if (!response.ok) throw new Error(response.statusText);
    const html = await response.text();
    if (isInUse()) return;
    // Only the content is parsed, since the policy would refuse the other page's styles and scripts.
    const content = html.slice(html.indexOf("<main"), html.lastIndexOf("</main>"));
    const fresh = new DOMParser().parseFromString(content, "text/html").querySelector("main");
    byId("content").replaceChildren(...fresh.childNodes);
    document.dispatchEvent(new Event("refreshed"));
  } catch {
    if (!byId("offline")) {
      const notice = make("p", "notice", "This page could not be updated, so it may be out of date.");
      byId("content").prepend(Object.assign(notice, { id: "offline", role: "status" }));
    }
  }
}

setInterval(refresh, byId("updating") ? 5000 : 15000);
document.addEventListener("visibilitychange", refresh);
