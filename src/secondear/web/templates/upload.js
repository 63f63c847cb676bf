// Sends the files one by one, then hands the upload in. The same choice of files keeps its id, so a second
// try sends only what is missing, and never makes a second job.
let upload = null;
let sending = null;
byId("files").addEventListener("change", () => { upload = null; });
byId("stop").addEventListener("click", () => sending?.abort());
addEventListener("beforeunload", (event) => { if (sending) event.preventDefault(); });

function checkLimits(files) {
  const { largestFile, largestUpload, mostFiles } = byId("upload").dataset;
  const large = files.find((file) => file.size > largestFile);
  if (large) throw new Error(`${large.name} is over the limit of ${largestFile / 2 ** 30} GB. Split it.`);
  if (files.length > mostFiles) throw new Error(`An upload takes up to ${mostFiles} files. Put them in a zip.`);
  if (bytesOf(files) > largestUpload) throw new Error(`The files are over the limit of ${largestUpload / 2 ** 30} GB. Send them in several parts.`);
  if (new Set(files.map((file) => file.name)).size < files.length) throw new Error("Two files have the same name. Put their folders in a zip.");
}

function bytesOf(files) {
  return files.reduce((sum, file) => sum + file.size, 0);
}

// fetch cannot tell how much of a body has gone.
function sendFile(file, onSent) {
  return new Promise((resolve, reject) => {
    const call = (sending = new XMLHttpRequest());
    call.open("PUT", `/api/uploads/${upload.id}?name=${encodeURIComponent(file.name)}`);
    call.responseType = "json";
    call.upload.onprogress = (event) => onSent(event.loaded);
    call.onload = () => (call.status === 200 ? resolve() : reject(new Error(call.response?.error ?? `The server answered ${call.status}.`)));
    call.onerror = () => reject(new Error(`${file.name} did not arrive. Press Upload to carry on.`));
    call.onabort = () => reject(new Error("The upload was stopped. Press Upload to carry on."));
    call.send(file);
  });
}

async function sendFiles(output) {
  const files = [...byId("files").files];
  checkLimits(files);
  const digits = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
  upload ??= { id: digits().join(""), sent: 0 };
  byId("sent").max = bytesOf(files) || 1;
  byId("sent").hidden = byId("stop").hidden = false;
  byId("files").disabled = true;
  try {
    for (; upload.sent < files.length; upload.sent++) {
      const before = bytesOf(files.slice(0, upload.sent));
      output.replaceChildren(make("p", "", `Sending file ${upload.sent + 1} of ${files.length}. Keep this page open.`));
      await sendFile(files[upload.sent], (bytes) => { byId("sent").value = before + bytes; });
    }
  } finally {
    sending = null;
    byId("sent").hidden = byId("stop").hidden = true;
    byId("files").disabled = false;
  }
  return `/api/uploads/${upload.id}`;
}

// `prepare` gives the address that starts the job.
function startsJob(form, prepare) {
  let isBusy = false;
  addEventListener("pageshow", () => { isBusy = false; });
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    const output = form.querySelector(".outcome");
    try {
      const reply = await request("POST", await prepare(output), bodyOf(form));
      output.replaceChildren();
      location.assign(`/jobs/${reply.job}`);
    } catch (error) {
      output.replaceChildren(failureNotice(error));
      isBusy = false;
    }
  });
}

startsJob(byId("upload"), sendFiles);
startsJob(byId("pull"), () => "/api/pulls");
