// These forms answer in place: a reload would wipe links that are shown only once, and other rows' entries.
function sendInPlace(form, onReply) {
  const output = addOutput(form);
  const links = form.appendChild(make("div", "wide outcome"));
  let isBusy = false;
  let last = {}; // if its reply is lost, the same request is sent again under the same key
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy || form.dataset.finished) return;
    isBusy = true;
    try {
      const body = bodyOf(form, event.submitter);
      if (last.sent !== JSON.stringify(body)) last = { sent: JSON.stringify(body), key: newKey() };
      const reply = await request("POST", form.dataset.post, body, last.key);
      last = {};
      output.replaceChildren();
      onReply(reply, reply.links?.length ? links : output);
    } catch (error) {
      output.replaceChildren(failureNotice(error));
    }
    isBusy = false;
  });
}

for (const form of document.querySelectorAll(".new-round, .new-rater")) {
  sendInPlace(form, (reply, place) => {
    place.append(make("div", "", outcome(reply)));
    if (form.matches(".new-rater")) form.reset();
    else if (reply.number) {
      form.dataset.finished = "yes";
      for (const button of form.querySelectorAll(".actions button")) button.disabled = true;
    }
    place.scrollIntoView({ block: "nearest" });
  });
}

for (const form of document.querySelectorAll(".settle")) {
  sendInPlace(form, (reply, place) => {
    form.closest(".entry").querySelector(".badge").hidden = false;
    place.append(make("small", "", "Saved."));
  });
}

// One recording plays at a time.
document.addEventListener("play", ({ target }) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
}, true);
