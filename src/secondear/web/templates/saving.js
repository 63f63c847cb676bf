// Answers go out one at a time and in order. What fails stays in line, and is tried until it is stored.
const unsaved = new Map();
const RETRY_MS = 2000;
let sending = null;

function trouble(text) {
  byId("trouble").textContent = text ?? "";
  byId("trouble").hidden = !text;
}

// `send` works out what to send when its turn comes, and resolves to a warning if there is one.
function save(id, send) {
  unsaved.set(id, { send });
  byId("saved").textContent = "Saving…";
  sending ??= sendAll().finally(() => { sending = null; });
}

async function sendAll() {
  let refusal = null;
  while (unsaved.size) {
    const [id, entry] = unsaved.entries().next().value;
    try {
      refusal = await entry.send() ?? refusal;
    } catch (error) {
      byId("saved").textContent = "Not saved";
      if (error.status === 400 || error.status === 404) {
        refusal = `Not saved. ${error.message}`; // trying again cannot help
      } else {
        trouble(`Not saved yet. ${error.message} Keep this page open: it tries again by itself.`);
        await new Promise((resolve) => { setTimeout(resolve, RETRY_MS); });
        continue;
      }
    }
    if (unsaved.get(id) === entry) unsaved.delete(id);
  }
  trouble(refusal);
  byId("saved").textContent = refusal ? "Not saved" : "Saved";
}

addEventListener("beforeunload", (event) => { if (unsaved.size) event.preventDefault(); });
